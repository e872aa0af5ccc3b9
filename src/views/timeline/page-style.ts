export const PAGE_STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e2e5ea; --text: #1b2029; --quiet: #5d6675;
  --forward: #2f6fde; --rollback: #b86e00; --cleanup: #8257d6; --failed: #d1303f; --good: #17804a;
  --columns: minmax(7rem, 27%) 1fr 3.6rem;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #171b22; --line: #2a303b; --text: #e4e8ee; --quiet: #98a2b3;
    --forward: #629bff; --rollback: #e9a83a; --cleanup: #b094f5; --failed: #ff6b74; --good: #4cc588;
  }
}
.forward { --tone: var(--forward) } .rollback { --tone: var(--rollback) } .cleanup { --tone: var(--cleanup) }
.failed, .task { --tone: var(--failed) } .cancelled { --tone: var(--quiet) } .good { --tone: var(--good) }

* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0 }
body {
  max-width: 88rem; margin: auto; padding: 2rem clamp(.6rem, 3vw, 2.5rem); background: var(--page); color: var(--text);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
ul, ol { list-style: none }
small, .quiet, header p, footer, dt { color: var(--quiet); font-weight: 400 }
small, footer, dt { font-size: 12px }
h1 { font-size: 26px; letter-spacing: -.02em }
h2 { font-size: 12px; letter-spacing: .06em; text-transform: uppercase; color: var(--quiet) }
h3 { font-size: 14px }
header { display: flex; flex-wrap: wrap; gap: 1rem 3rem; justify-content: space-between; align-items: end }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2rem }
dd { font-size: 20px; font-weight: 600; line-height: 1.2 }
footer { margin-top: 1rem }
.status {
  display: inline-block; padding: .2em .8em; border-radius: 1em; vertical-align: middle; font-size: 12px; letter-spacing: .02em;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent);
}
section { padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card) }
.time { text-align: right; white-space: nowrap }

.findings { display: flex; flex-wrap: wrap; gap: 1rem; margin: 1.5rem 0 1rem }
.findings section { flex: 1 1 26rem }
.trouble h2 { color: var(--failed) }
article { margin-top: .6rem }
article + article { padding-top: .6rem; border-top: 1px solid var(--line) }
pre {
  max-height: 14rem; overflow: auto; margin: .5rem 0; padding: .6rem .8rem; border-radius: 6px; background: var(--page);
  font: 12px/1.5 ui-monospace, monospace; white-space: pre-wrap;
}
.path ol { margin-top: .5rem }
.path li { display: grid; grid-template-columns: minmax(0, 18rem) minmax(3rem, 1fr) 3.6rem 2.2rem; gap: .5rem; align-items: center; padding: 2px 0 }
.path svg { width: 100%; height: 6px; fill: var(--tone) }
.rail { fill: var(--line) }

.bar, .bar ul { display: flex; flex-wrap: wrap; gap: .3rem 1rem; align-items: center; font-size: 12px }
.bar ul { flex: 1 1 20rem; color: var(--quiet) }
.bar li::before {
  content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 3px; vertical-align: -1px;
  background: var(--tone, var(--forward));
}
.bar .task::before { border-radius: 50% }
.bar .pale::before { opacity: .4 }
.bar .running::before { background: none; border: 1px dashed var(--text) }
label, summary { cursor: pointer }
input { vertical-align: -2px }
.chart:has(:checked) details:not(.critical, .troubled) { display: none }

.row { display: grid; grid-template-columns: var(--columns); column-gap: .75rem; align-items: center }
.row > svg { width: 100%; height: 26px; overflow: visible }
.axis { position: sticky; top: 0; z-index: 1; margin-top: .5rem; background: var(--card); border-bottom: 1px solid var(--line) }
.axis > svg { height: 48px; font-size: 11px; fill: var(--quiet) }
.axis g { text-anchor: middle }
.axis rect { fill: var(--tone); opacity: .18 }
.axis svg svg text { fill: var(--tone); font-weight: 600 }
.rows, details { position: relative }
.backdrop { position: absolute; inset: 0; grid-template-rows: 100% }
.backdrop > svg { grid-column: 2; height: 100% }
.backdrop rect { fill: var(--tone); opacity: .07 }
.backdrop .forward { opacity: 0 }
line { stroke: var(--line) }
summary:hover { background: color-mix(in srgb, var(--text) 6%, transparent) }
summary rect { fill: var(--tone) }
summary .pale:not(.failed) { fill-opacity: .4 }
summary .running { stroke: var(--text); stroke-dasharray: 3 3 }
circle { fill: var(--failed); stroke: var(--card); stroke-width: 1.5 }
.name { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.critical summary { font-weight: 600 }
.tasks { color: var(--failed); font-size: 12px; font-weight: 400 }
.name.tasks { text-indent: .9rem }
.depth-1 { padding-left: .9rem } .depth-2 { padding-left: 1.8rem } .depth-3 { padding-left: 2.7rem }
details ul { margin: .2rem 0 .5rem; padding: .6rem .8rem; border-radius: 6px; background: var(--page); font-size: 12px }

@media (max-width: 44rem) {
  section { padding: .8rem }
  .name small, .axis g text:nth-child(even), .axis svg svg text { display: none }
}
`;
