"""The style sheet of every page.

Charts are laid out in shares of their width and are never scaled, so their text keeps its size on
a phone. A page has no script: an element's `data-tip` shows on hover, or on the focus of a tap.
"""

COLOURS = 8
STYLE = """
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4;
  --well: #eff2f5; --gold: #9a6700; --c0: #2f74d0; --c1: #c2610a; --c2: #22834f; --c3: #9455d3;
  --c4: #0c8291; --c5: #c93f62; --c6: #7b761a; --c7: #687585 }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --ink: #e6edf3; --soft: #9ba6b2;
  --rule: #343c46; --well: #1e242d; --gold: #f2c14e; --c0: #5c9ded; --c1: #eb9a45; --c2: #4cb885;
  --c3: #b489e8; --c4: #45bccb; --c5: #e87c97; --c6: #bdb74a; --c7: #909cab } }
* { box-sizing: border-box }
body { background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
  max-width: 952px; margin: 0 auto; padding: 16px 16px 80px; overflow-wrap: anywhere;
  -webkit-text-size-adjust: 100%; text-size-adjust: 100% }
h1 { font-size: 24px; margin: 8px 0 } h3 { font-size: 15px; margin: 14px 0 2px }
h2 { font-size: 18px; margin: 26px 0 4px; padding-top: 12px; border-top: 1px solid var(--rule) }
p, ul { margin: 4px 0 } ul { padding-left: 20px }
.note, summary { color: var(--soft); font-size: 13px } summary { cursor: pointer; padding: 6px 0 }
pre { font: 13px/1.4 monospace; white-space: pre-wrap; background: var(--well); padding: 8px }
dl { display: grid; grid-template-columns: 104px 1fr; gap: 2px 16px; margin: 6px 0 }
dt { font-weight: bold } dd { grid-column: 2; margin: 0 } dt.warn { color: var(--gold) }

.scroll { overflow-x: auto; margin: 8px 0 }
table { border-collapse: collapse; font-size: 14px }
th, td { text-align: left; vertical-align: top; padding: 2px 20px 2px 0; overflow-wrap: normal }
tbody { border-bottom: 1px solid var(--rule) } td.short { white-space: nowrap }
td.long { overflow-wrap: anywhere; min-width: 7em }
td.below { color: var(--soft); font-size: 13px; padding: 0 0 2px 12px }

.chart { font-size: 12px; line-height: 18px; margin: 4px 0 }
.bars { display: grid; grid-template-columns: 84px 1fr; gap: 3px 4px; color: var(--soft) }
.track { position: relative; min-height: 18px } .track.tall { min-height: 24px; line-height: 24px }
.box { position: absolute; top: 0; height: 100%; background: var(--c); color: var(--page);
  display: flex; flex-wrap: wrap; align-content: start; overflow: hidden; white-space: pre }
/* A word that does not fit wraps below this strut, out of sight. */
.box::before { content: ""; width: 3px; height: 100% }
.box.parted { box-shadow: inset -1px 0 color-mix(in srgb, var(--page) 55%, transparent) }
.box.faint, .key i.faint { background: color-mix(in srgb, var(--c) 40%, var(--page));
  color: var(--ink) }
.box.well, .key i.well { background: var(--well); color: var(--ink) }
.limit { position: absolute; top: -2px; bottom: -2px; border-left: 2px dashed var(--ink) }
.key { margin-right: 16px; font-size: 13px; display: inline-block }
.key i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; background: var(--c) }
.key i.well { outline: 1px solid var(--rule) }

.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 0 24px }
.area { position: relative; height: 220px; margin: 12px 24px 22px 56px }
.area svg { position: absolute; width: 100%; height: 100%; overflow: visible }
.area svg * { fill: none; vector-effect: non-scaling-stroke }
.area line { stroke: var(--rule) } .area polyline { stroke: var(--c); stroke-width: 2 }
.tick { position: absolute; white-space: nowrap; color: var(--soft) }
.tick.x { top: 100%; transform: translate(-50%, 3px) }
.tick.y { right: 100%; transform: translate(-6px, 50%) } .across { text-align: center }
.dot { position: absolute; --size: 10px; width: var(--size); height: var(--size);
  margin: calc(var(--size) / -2); background: var(--c); border-radius: 50% }
.dot.small { --size: 7px } .dot.ring { --size: 20px } .key i.round { border-radius: 50% }
.dot.ring, .key i.ring { background: none; border: 2px solid var(--c) }

.heat { width: 100%; font-size: 12px; border-collapse: separate; border-spacing: 2px }
.heat th, .heat td { padding: 6px 1px; text-align: center; vertical-align: middle;
  white-space: nowrap }
.heat th { font-weight: normal; color: var(--soft); padding: 0 2px }
.heat tr > th:first-child { text-align: right; width: 1% }
.heat td { background: var(--well); color: var(--soft); width: var(--share) }
.heat td.dark { color: #11151b } .heat td.light { color: #fff }
.heat td.golden { box-shadow: inset 0 0 0 3px #9a6700; font-weight: bold }
.yours { margin: 2px; border: 1px dashed; font-weight: normal; white-space: normal;
  overflow-wrap: normal }

[data-tip]:hover, [data-tip]:focus { outline: 2px solid var(--ink); outline-offset: -1px }
[data-tip]:hover::after, body:not(:has([data-tip]:hover)) [data-tip]:focus::after {
  content: attr(data-tip); position: fixed; z-index: 1; inset: auto 0 0; padding: 10px 16px;
  background: var(--ink); color: var(--page); font: 14px/1.4 system-ui, sans-serif;
  text-align: center; white-space: normal; pointer-events: none }
.narrow { display: none }
@media (max-width: 640px) { .wide { display: none } .narrow { display: inline }
  dl { display: block } dd { margin-left: 12px } table { font-size: 13px }
  th, td { padding-right: 10px } }
""" + "".join(f".c{n} {{ --c: var(--c{n}) }}\n" for n in range(COLOURS))
