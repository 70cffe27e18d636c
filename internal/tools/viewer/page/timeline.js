// The timeline: fetches the lanes for the shown range, and turns the pointer
// into scrubbing and zooming.

import { get } from "./api.js";
import { along, keepInView, onDrag, pan, scrub, shown, zoom } from "./axis.js";
import { drawChart, markOf, put } from "./chart.js";
import { byId, fill, h } from "./dom.js";
import { suggest } from "./filters.js";
import { clock, digits, percent } from "./format.js";
import { Latest } from "./latest.js";
import { go, place, visit, watch } from "./place.js";
import { hasMessages, onSession, session, watchLog } from "./session.js";
import { jump, now, onMove, seek, select, step } from "./travel.js";

/** The narrowest column, in pixels. */
const columnWidth = 2;
/** How often an unfinished summary is fetched again, in milliseconds. */
const refill = 150;

const track = byId("track");
const reading = byId("reading");
const goto = byId("goto", HTMLInputElement);
const latest = new Latest(byId("timeline"), (problem) => fill(reading, problem));

/** @type {import("./api.js").Timeline | null} */
let timeline = null;
let timer = 0;

function load() {
  clearTimeout(timer);
  if (place.tab !== "log") return;
  draw();
  latest.run(async (signal) => {
    const { axis, lanes } = place;
    const columns = Math.floor(track.clientWidth / columnWidth);
    const fresh = await get("timeline", { session: session.name, axis, lanes, columns, ...shown() }, signal);
    if (axis !== place.axis) return;
    timeline = fresh;
    draw();
    suggest(fresh);
    const share = (fresh.read.seq - session.first_seq + 1) / (session.last_seq - session.first_seq + 1);
    fill(
      reading,
      fresh.trouble
        ? h("span", { className: "badge bad", title: fresh.trouble }, "damaged")
        : share < 0.99 && `Reading… ${percent(share)}`,
    );
    clearTimeout(timer);
    if (share < 1 && !fresh.trouble) timer = setTimeout(load, refill);
  });
}

function draw() {
  drawChart(timeline);
  drawCursor();
}

function drawCursor() {
  put(byId("cursor"), along(now)).hidden = !hasMessages();
  fill(byId("clock"), clock(now.time));
  if (document.activeElement !== goto) goto.value = hasMessages() ? digits(now.seq) : "";
  track.ariaValueMin = String(session.first_seq);
  track.ariaValueMax = String(session.last_seq);
  track.ariaValueNow = String(now.seq);
}

/** @param {number} x in the window */
function pointAt(x) {
  const { left, width } = track.getBoundingClientRect();
  const { from, to } = shown();
  return from + Math.max(0, Math.min(1, (x - left) / width)) * (to - from);
}

function listenToPointer() {
  /** @type {number | null} where a press on a mark began; it scrubs only once it has moved away */
  let held = null;
  onDrag(track, (x, event) => {
    const mark = markOf(event.target);
    if (event.type === "pointerdown") held = mark ? x : null;
    if (mark) jump(mark.seq);
    else if (held === null || Math.abs(x - held) > 4) {
      held = null;
      scrub(pointAt(x));
    }
  });
  track.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
        pan((pixels * (event.deltaX || event.deltaY)) / track.clientWidth);
      else zoom(Math.exp((-pixels * event.deltaY) / 250), pointAt(event.clientX));
    },
    { passive: false },
  );
}

function listenToBar() {
  byId("first").onclick = () => select(session.first_seq);
  byId("back").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("last").onclick = () => select(session.last_seq);
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-fit").onclick = () => go({ from: 0, to: 0 });
  goto.onfocus = () => goto.select();
  goto.onblur = drawCursor;
  goto.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    seek(goto.value.replaceAll(",", ""), visit);
    goto.blur();
  };
}

export function startTimeline() {
  listenToPointer();
  listenToBar();
  watch(["session", "axis"], () => (timeline = null));
  watchLog(["tab", "axis", "lanes", "from", "to"], load);
  onSession((switched) => switched || load());
  onMove((moved) => {
    if (moved) keepInView();
    drawCursor();
  });
  new ResizeObserver(load).observe(track);
}
