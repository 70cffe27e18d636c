// The axis that the timeline and the plot share: time or seq, and its zoom.

import { clock, digits } from "./format.js";
import { go, place } from "./place.js";
import { session } from "./session.js";
import { now, seek, select } from "./travel.js";

/** @typedef {{from: number, to: number}} Range */

const byTime = () => place.axis === "time";

/** The narrowest zoom: ten microseconds, or ten messages. */
const narrowest = () => (byTime() ? 1e-5 : 10);

/**
 * Where something lies on the axis. A message is one unit wide, and lies at its middle.
 * @param {{seq: number, time: number}} position
 */
export const along = ({ seq, time }) => (byTime() ? time : seq + 0.5);

/** @returns {Range} */
export function whole() {
  const [from, to] = byTime() ? [session.start, session.end] : [session.first_seq, session.last_seq + 1];
  return { from, to: Math.max(to, from + narrowest()) };
}

/** @returns {Range} */
export const shown = () => (place.to > place.from ? fit(place.from, place.to - place.from) : whole());

/**
 * @param {number} from
 * @param {number} span
 */
function fit(from, span) {
  const all = whole();
  span = Math.min(Math.max(span, narrowest()), all.to - all.from);
  from = Math.max(all.from, Math.min(from, all.to - span));
  return { from, to: from + span };
}

/**
 * @param {number} from
 * @param {number} span
 */
function show(from, span) {
  const all = whole();
  go(span >= all.to - all.from ? { from: 0, to: 0 } : fit(from, span));
}

/**
 * @param {number} factor above 1 zooms in
 * @param {number} [pivot] the point that stays where it is; the cursor by default
 */
export function zoom(factor, pivot = along(now)) {
  const { from, to } = shown();
  const span = Math.max((to - from) / factor, narrowest());
  const share = pivot < from || pivot > to ? 0.5 : (pivot - from) / (to - from);
  show(pivot - share * span, span);
}

/** @param {number} share of the shown range */
export function pan(share) {
  const { from, to } = shown();
  show(from + share * (to - from), to - from);
}

/** Pans to the cursor, if it has left the shown range. */
export function keepInView() {
  const { from, to } = shown();
  const at = along(now);
  if (at < from || at > to) show(at - (to - from) / 2, to - from);
}

/**
 * Moves the cursor to a point on the axis.
 * @param {number} at
 */
export function scrub(at) {
  if (!byTime()) select(Math.floor(at));
  else seek(at >= session.end ? "end" : at <= session.start ? "start" : `${at.toFixed(9)}s`);
}

/**
 * Calls move with the pointer's x at a press, and while it is dragged.
 * @param {HTMLElement} element
 * @param {(x: number, event: PointerEvent) => void} move
 */
export function onDrag(element, move) {
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    move(event.clientX, event);
  });
  element.addEventListener("pointermove", (event) => element.hasPointerCapture(event.pointerId) && move(event.clientX, event));
}

/**
 * The least of 1, 2, 5, 10, 20 and so on that is not below rough.
 * @param {number} rough
 */
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
}

/**
 * The multiples of step in a range.
 * @param {Range} range
 * @param {number} step
 */
export function multiples({ from, to }, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

const clockSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/**
 * Round points of a range, with their labels.
 * @param {Range} range
 * @param {number} most
 */
export function ticks(range, most) {
  const rough = (range.to - range.from) / Math.max(1, most);
  if (!byTime()) return multiples(range, roundStep(Math.max(1, rough))).map((at) => ({ at, label: digits(at) }));
  const step = rough <= 10 ? roundStep(rough) : (clockSteps.find((s) => s >= rough) ?? 3600 * roundStep(rough / 3600));
  const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  return multiples(range, step).map((at) => ({ at, label: clock(at, decimals) }));
}
