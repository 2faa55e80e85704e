"""The matmul's kernel, with rows of tiles that keep to the groups.

Only the device knows the groups' sizes. So nothing that the host hands over depends on them: not
a field of the TilingData, not the block dim, and not the workspace.
"""

from tiler import describe as d

from ..matmul.kernel import Matmul
from ..matmul.work import Task


def describe(k: d.Builder) -> None:
    GroupedMatmul(k).describe()


class GroupedMatmul(Matmul):
    def read_products(self) -> None:
        k = self.k
        self.trans_a, self.may_split, self.batch = False, False, d.as_expr(1)
        self.matrices = self.bias_rows = k.size("groups")
        k.add_habit(k.chip.overheads.groups_start_us)
        self.listed = k.lengths("group_rows")
        self.used_matrices = d.minimum(self.matrices, self.m)
        if self.listed:
            self.used_matrices = d.as_expr(sum(rows > 0 for rows in self.listed))
        self.usual_rows = d.let("usual_rows", d.ceil_div(self.m, self.used_matrices))
        self.most_rows = d.as_expr(max(self.listed)) if self.listed else self.usual_rows

    def cut_rows(self) -> None:
        if self.listed:
            self.rows, self.group = self.k.groups(self.listed, self.block_m)
        else:
            self.rows, self.group = self.k.even_groups(self.m, self.matrices, self.block_m)
        self.row_tiles = d.ceil_div(self.usual_rows, self.block_m)
        self.most_row_tiles = d.ceil_div(self.most_rows, self.block_m)

    def share_out(self) -> None:
        """It launches a core for each tile that any routing could give."""
        self.keep_depth_whole()
        first_tiles = d.minimum(self.matrices, self.m)
        most_tiles = (first_tiles + (self.m - first_tiles) // self.block_m) * self.cols.count
        self.choose_cores(d.let("most_tiles", most_tiles), self.k.cube_cores)

    def choose_l0_depths(self) -> None:
        self.l0_depth = self.k.param(
            "l0_depth", "slots in L0A and L0B", "depth", [1, 2], most=4, keep=1
        )
        self.l0b_depth = self.k.follower("l0b_depth", "l0_depth for L0B alone")

    def make_task(self, product: d.Expr) -> Task:
        return Task(product, self.group, self.rows.range, self.cols.range)

    def select_bias(self, task: Task) -> d.View:
        return self.bias[task.matrix]

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.struct_name = "GroupedMatmulTilingData"
        k.kernel.structure = (
            "Every core reads the groups' sizes. A group has ceil(rows / blockM) x nTiles tiles of "
            "C, numbered straight through the groups, and tile i goes to core i mod usedCoreNum. "
            "A task loads A and its group's B into L1, and steps through L0 by l0K."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            groupNum=(self.matrices, "groups, empty ones too"),
            M=(self.m, "rows of C, in all groups"),
            N=(self.n, "columns of C"),
            K=(self.depth, "length of each sum"),
            blockM=(self.block_m, "rows per tile"),
            blockN=(self.block_n, "columns per tile"),
            blockKa=(self.block_ka, "K per load of A into L1"),
            blockKb=(self.block_kb, "K per load of B into L1"),
            l0K=(self.l0_k, "K per cube instruction"),
            nTiles=(self.cols.count, "tiles across C"),
            nTail=(d.tail(self.n, self.block_n), "columns of the last tile"),
            swizzle=(self.swizzle, "rows of tiles in a band, within a group"),
            l1Depth=(self.l1_depth, "slots in L1"),
            l0aDepth=(self.l0_depth, "slots in L0A"),
            l0bDepth=(self.l0b_depth, "slots in L0B"),
            l0cDepth=(self.l0c_depth, "slots in L0C"),
        )
        self.declare_scaling()
