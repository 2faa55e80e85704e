"""Times msopmodeling in its own environment, for peers.py.

Each line of the input is a request, in JSON. Each line of the output is the CPU seconds that its
prediction took.
"""

import json
import sys
import time
from importlib.metadata import distribution


def main() -> None:
    root = distribution("msopmodeling").locate_file("tilesim")
    sys.path.append(str(root))  # its modules import each other from here
    from api.operator_api.op_latency_predict_engineering import op_latency_predict

    chip = f"{root}/core/config/arc_config/910B1/910B1.yaml"
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = {**json.loads(line), "accelerator": chip}
        start = time.thread_time()
        result = op_latency_predict(request)
        seconds = time.thread_time() - start
        if "error" in result:
            sys.exit(f"msopmodeling failed on {line.strip()}: {result['error']}")
        print(seconds, file=answers, flush=True)


if __name__ == "__main__":
    main()
