// Moves through the session, and knows the time of the chosen seq.

import { get } from "./api.js";
import { byId } from "./dom.js";
import { Latest } from "./latest.js";
import { go, place, visit } from "./place.js";
import { complain, hasMessages, session, watchLog } from "./session.js";

/** Where the cursor is. It trails the place by one request. */
export let now = { seq: 0, time: 0 };

/** Whether the user has moved the cursor since the URL last put it somewhere. */
let moved = false;

/** @type {((moved: boolean) => void)[]} */
const listeners = [];
const seeking = new Latest(byId("track"), complain);
const timing = new Latest(byId("clock"), () => {}); // the panes say what is wrong with a seq

/** @param {(moved: boolean) => void} react */
export function onMove(react) {
  listeners.push(react);
}

/** @param {import("./api.js").Position} position */
function arrive(position) {
  now = position;
  for (const react of listeners) react(moved || place.follow);
}

/**
 * Chooses a seq of this session.
 * @param {number} seq
 */
export function select(seq) {
  seeking.cancel();
  moved = true;
  go({ seq: Math.max(session.first_seq, Math.min(session.last_seq, seq)), follow: false });
}

/**
 * Goes to a seq that may be far off or in an earlier session. Back returns.
 * @param {number} seq
 */
export function jump(seq) {
  const here = seq >= session.first_seq;
  seeking.cancel();
  moved = true;
  visit({ follow: false, tab: "log", seq: here ? seq : place.seq });
  if (!here) seek(String(seq));
}

/**
 * Goes to a position as the command line takes it: a seq or a time.
 * @param {string} at
 * @param {typeof go} [move] visit, if Back is to return
 */
export function seek(at, move) {
  locate(() => ({ at }), move);
}

let stepsDue = 0;

/**
 * Goes to the input of a later or earlier step.
 * @param {number} steps
 */
export function step(steps) {
  stepsDue += steps;
  locate(() => {
    const params = { at: place.seq, steps: stepsDue };
    stepsDue = 0;
    return params;
  });
}

/**
 * Goes to the next or the previous mark of the session. Back returns.
 * @param {1 | -1} direction
 */
export function stepMark(direction) {
  go({ follow: false });
  seeking.run(async (signal) => {
    const { seq } = await get("mark", { session: session.name, seq: place.seq, back: direction < 0 }, signal);
    moved = true;
    if (seq) visit({ seq });
  });
}

/** @param {() => import("./api.js").Params} params called when the request's turn comes */
function locate(params, move = go) {
  moved = true;
  go({ follow: false });
  if (!hasMessages()) return;
  seeking.run(async (signal) => {
    const position = await get("locate", { session: session.name, ...params() }, signal);
    arrive(position);
    move({ session: position.session, seq: position.seq, ...(position.session === session.name ? {} : { from: 0, to: 0 }) });
  });
}

export function startTravel() {
  addEventListener("popstate", () => (moved = false));
  watchLog(["seq"], () => {
    if (!hasMessages()) return arrive({ session: session.name, seq: 0, time: session.start });
    timing.run(async (signal) => {
      if (now.seq !== place.seq) arrive(await get("locate", { session: session.name, at: place.seq }, signal));
    });
  });
}
