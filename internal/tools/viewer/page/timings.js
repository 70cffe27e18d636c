// Times the steps of the shown range in a replay: the slowest in a banner, and
// all in a lane under the timeline.

import { stream } from "./api.js";
import { along, shown } from "./axis.js";
import { byId, closer, fill, h, link, say, svg } from "./dom.js";
import { count, digits, percent } from "./format.js";
import { topic } from "./labels.js";
import { Latest } from "./latest.js";
import { place, watch } from "./place.js";
import { onSession, session } from "./session.js";
import { jump } from "./travel.js";

const banner = byId("timings");
const report = h("div", "");
const latest = new Latest(banner, (problem) => fill(report, problem));

/** @type {import("./api.js").Point[]} */
let points = [];

/** @param {number} seconds */
const millis = (seconds) => `${(1000 * seconds).toFixed(3)} ms`;

/** As in the other lanes, heights go by the square root. */
function drawLane() {
  const { from, to } = shown();
  const seen = points.filter((p) => from <= along(p) && along(p) <= to);
  const most = Math.max(1e-9, ...seen.map((p) => p.value ?? 0));
  const d = seen.map((p) => `M${(along(p) - from) / (to - from)} 1V${1 - Math.sqrt((p.value ?? 0) / most)}`).join("");
  const bars = svg("path", { d, "vector-effect": "non-scaling-stroke" });
  say(byId("timing-name"), points.length > 0 && `Step ≤ ${millis(most)}`);
  say(byId("timing-lane"), points.length > 0 && svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, bars));
}

/** @param {import("./api.js").SlowStep} step */
function row({ seq, subject, took, mostly }) {
  const cells = [link(digits(seq), () => jump(seq)), topic(subject), millis(took), mostly];
  return h(
    "tr",
    "mono",
    cells.map((cell) => h("td", "", cell)),
  );
}

function dismiss() {
  latest.cancel();
  points = [];
  say(banner);
  drawLane();
}

export function timeSteps() {
  if (!session.has_code) return;
  say(banner, fill(report, "Timing…"), closer(dismiss));
  latest.run(async (signal) => {
    for await (const profile of stream("profile", { session: session.name, axis: place.axis, ...shown() }, signal)) {
      fill(report, `Timing… ${percent(profile.progress)}`);
      if (!profile.done) continue;
      const headline = h("strong", "", `${count(profile.steps, "step")} took ${millis(profile.took)}`);
      fill(report, headline, " in a replay of the host on this computer. The slowest:", h("table", "", profile.slowest.map(row)));
      points = profile.points;
      drawLane();
    }
  });
}

export function startTimings() {
  byId("profile").hidden = !session.has_code;
  byId("profile").onclick = timeSteps;
  watch(["session"], dismiss);
  watch(["axis", "from", "to"], drawLane);
  onSession(drawLane);
}
