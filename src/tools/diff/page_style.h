// The page's style sheet.
#pragma once

#include <string_view>

namespace camber::diff {

inline constexpr std::string_view kPageStyle = R"css(
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2028;--dim:#5f6976;--line:#e0e4e9;
--good:#15803d;--bad:#cf222e;--a:#93c5fd;--b:#c2410c;--d:#334155;--nan:#a21caf}
@media(prefers-color-scheme:dark){:root{--page:#0f1216;--card:#181d24;--ink:#e6eaef;--dim:#97a2af;--line:#2b333d;
--good:#4ac26b;--bad:#ff6b6b;--a:#2f5fb3;--b:#ffa94d;--d:#cbd5e1;--nan:#e879f9}}
*{box-sizing:border-box}
body{margin:0 auto;padding:16px;max-width:1240px;background:var(--page);color:var(--ink);
font:15px/1.45 system-ui,sans-serif;font-variant-numeric:tabular-nums}
header,section,details{background:var(--card);border:1px solid var(--line);border-radius:8px;padding:14px 18px;
margin-bottom:12px}
header{border-left:6px solid var(--tone)}
.pass{--tone:var(--good)}.fail{--tone:var(--bad)}
h1{margin:0;font-size:28px;color:var(--tone)}h2{margin:0 0 8px;font-size:16px}
p,ul{margin:6px 0}ul{padding-left:20px}
p,li,h2,summary,code,figcaption{overflow-wrap:anywhere}
code{font:14px ui-monospace,monospace}a{color:inherit}
.lead{font-size:17px;margin-top:0}.dim,small,th{color:var(--dim)}
.mark{color:var(--tone);font-weight:700;white-space:nowrap}
.tiles{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,172px),1fr));gap:12px 20px}
.tiles b{display:block;font-size:20px}.tiles small{display:block;font-size:12px;overflow-wrap:anywhere}
.scroll{overflow-x:auto}
table{border-collapse:collapse;width:100%;font-size:14px}
th,td{padding:4px 8px;text-align:right;white-space:nowrap;border-top:1px solid var(--line)}
th{font-weight:500;border:0}
.name{text-align:left;white-space:normal;min-width:9em}
.facts{table-layout:fixed}.facts th,.facts td{text-align:left;white-space:normal;vertical-align:top;padding:2px 8px}
.facts th{overflow-wrap:anywhere}.facts th:first-child{width:18%}.facts code{font-size:12px}
.differs{background:color-mix(in srgb,var(--b) 12%,transparent)}.differs th{color:var(--ink);font-weight:700}
.stills{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,360px),1fr));gap:12px}
.stills img{display:block;width:100%;border-radius:4px;margin-bottom:4px}
.path-a{--tone:#289bff}.path-b{--tone:#ff8c14}h2 .key{font-weight:400}
.strip{width:22%}.strip svg{display:block;width:100%;min-width:90px;height:12px;background:var(--line)}
.strip .past{opacity:1}
summary{cursor:pointer}summary code{font-weight:700;font-size:16px;margin:0 6px}
details details{border:0;padding:0;margin:10px 0 0}
.plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,440px),1fr));gap:8px 24px;margin-top:10px;
align-items:end}
figure{margin:0}figcaption{font-size:13px}
.key{white-space:nowrap;margin-left:8px;color:var(--dim)}
.key::before{content:"";display:inline-block;width:14px;height:4px;margin:0 4px 3px 0;background:var(--tone)}
.plot{position:relative;height:150px;margin:24px 20px 38px 58px;font-size:11px;color:var(--dim)}
.plot svg{width:100%;height:100%;overflow:visible;display:block}
.plot span{position:absolute;white-space:nowrap}
.y{right:100%;margin-right:6px;translate:0 -50%}.x{top:100%;margin-top:4px;translate:-50%}
.axis{top:100%;left:50%;margin-top:18px;translate:-50%}
.flag{bottom:100%;margin-bottom:2px;color:var(--bad);font-weight:700}
path{fill:none;stroke:var(--tone);vector-effect:non-scaling-stroke;stroke-linejoin:round;stroke-linecap:round}
.grid{--tone:var(--line)}.d,.peak{--tone:var(--d);stroke-width:1.2}.d{opacity:.3}
.a{--tone:var(--a);stroke-width:4.5}.b{--tone:var(--b);stroke-width:1.5}
.past,.first{--tone:var(--bad)}.nan{--tone:var(--nan)}.limit,.edge{--tone:var(--good)}
path.past{fill:var(--tone);opacity:.16}path.nan{fill:var(--tone);opacity:.6}
path.limit{fill:var(--tone);stroke:none;opacity:.12}.edge,.first{stroke-dasharray:5 4}
@media(max-width:700px){body{padding:8px}header,section,details{padding:12px}.wide{display:none}
.facts tr{display:grid;grid-template-columns:1fr 1fr}.facts th:first-child{grid-column:1/3;width:auto}.facts td{border:0}
.tiles{grid-template-columns:1fr 1fr;gap:10px}.tiles b{font-size:17px}.tiles small{font-size:11px}
td code{font-size:12px}th,td{padding:4px}th{white-space:normal}}
)css";

}  // namespace camber::diff
