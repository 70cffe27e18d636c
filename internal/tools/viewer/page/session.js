// The session that is shown, kept up to date while it is written.

import { get } from "./api.js";
import { byId, say } from "./dom.js";
import { describe, Latest } from "./latest.js";
import { go, place, watch } from "./place.js";

/** How often the server is asked for news, in milliseconds. */
const pollLive = 250;
const pollEnded = 2000;

const notice = byId("notice");

/** @type {import("./api.js").Session} */
export let session;

/** @type {((switched: boolean) => void)[]} */
const listeners = [];

/** Whether the session that the place names has arrived. */
const settled = () => session.name === place.session;

export const hasMessages = () => session.last_seq >= session.first_seq;

/**
 * Calls react whenever the session grows or ends, or another takes its place.
 * @param {(switched: boolean) => void} react
 */
export function onSession(react) {
  listeners.push(react);
}

/**
 * Like watch, for what is read from the session: it also reacts to a new
 * session, and waits while one is on its way.
 * @param {import("./place.js").Key[]} keys
 * @param {() => void} react
 */
export function watchLog(keys, react) {
  watch(keys, () => settled() && react());
  onSession((switched) => switched && react());
}

/**
 * Whether the place names a seq that a session lacks, as a link may.
 * @param {import("./api.js").Session} s
 */
const outside = (s) =>
  !place.follow && place.seq > 0 && s.last_seq >= s.first_seq && (place.seq < s.first_seq || place.seq > s.last_seq);

/**
 * Fetches the session that holds the place. If there is none, it says so, and fetches the nearest thing.
 * @param {AbortSignal} [signal]
 */
async function fetchSession(signal) {
  /** @type {import("./api.js").Session | undefined} */
  let named;
  try {
    named = await get("session", { session: place.session }, signal);
    if (!outside(named)) return named;
    const holder = await get("locate", { session: named.name, at: place.seq }, signal);
    return await get("session", { session: holder.session }, signal);
  } catch (error) {
    const missing = error instanceof Error && error.cause === 404;
    if (signal?.aborted || (!named && !(missing && place.session))) throw error;
    complain(error);
    if (named) return named;
    go({ session: "", seq: 0, from: 0, to: 0 });
    return get("session", {}, signal);
  }
}

/** Opens the session that the place names, or else the one that the viewer shows first. */
export async function openSession() {
  session = await fetchSession();
  go(placeIn(session));

  let lost = false;
  let timer = 0;
  const latest = new Latest(byId("top"), (problem) => {
    lost = true;
    say(notice, problem);
  });
  const poll = () =>
    latest.run(async (signal) => {
      clearTimeout(timer);
      try {
        const wanted = place.session;
        const fresh = await fetchSession(signal);
        if (lost) say(notice);
        lost = false;
        // Nothing moves under a pressed pointer, where a redraw would swallow the click.
        const pressed = fresh.name === session.name && document.body.matches(":active");
        if (wanted === place.session && !pressed) adopt(fresh);
      } finally {
        timer = setTimeout(poll, !lost && (session.ending === "live" || place.follow) ? pollLive : pollEnded);
      }
    });
  watch(["session", "follow"], poll);
  watch(["seq"], () => settled() && (outside(session) ? poll() : go(placeIn(session))));
}

/** @param {import("./api.js").Session} fresh */
function adopt(fresh) {
  const before = session;
  const newest = fresh.sessions.at(-1) ?? fresh.name;
  if (place.follow && newest !== fresh.name && fresh.ending !== "live") return go({ session: newest, from: 0, to: 0 });
  session = fresh;
  go(placeIn(fresh));
  if (JSON.stringify(before) === JSON.stringify(fresh)) return;
  const switched = before.name !== fresh.name || before.last_seq < before.first_seq;
  for (const react of listeners) react(switched);
}

/** @param {import("./api.js").Session} s */
function placeIn(s) {
  const follow = place.follow || (s.ending === "live" && !place.seq);
  const wanted = follow ? s.last_seq : Math.floor(place.seq) || s.opening;
  return { session: s.name, follow, seq: Math.max(s.first_seq, Math.min(s.last_seq, wanted)) };
}

/**
 * Shows what went wrong with something that the user asked for.
 * @param {unknown} error
 */
export function complain(error) {
  say(notice, describe(error));
  // It goes at the next key or click, but not when the press that caused it ends.
  const dismiss = () => say(notice);
  addEventListener("keydown", dismiss, { once: true });
  addEventListener("pointerdown", () => addEventListener("click", dismiss, { once: true }), { once: true });
}
