// The state at the cursor: the picture, what just changed, and every component.

import { get, request } from "./api.js";
import { drawChanges } from "./changes.js";
import { byId, empty, fill, h, link, say, unpressed } from "./dom.js";
import { partLabel, processNames } from "./labels.js";
import { Latest } from "./latest.js";
import { Opened } from "./opened.js";
import { showPicture } from "./picture.js";
import { bind, go, place, watch } from "./place.js";
import { complain, hasMessages, session, watchLog } from "./session.js";
import { TreeView } from "./tree.js";
import { findDivergence } from "./verdict.js";

/** @typedef {import("./api.js").State} State */

/** If the game's code takes longer to reach a moment, the recorded state stands in, in milliseconds. */
const slowReplay = 120;

const pane = byId("state");
const components = byId("components");
const changes = byId("changes");
const exactness = byId("exactness");
const fork = byId("fork", HTMLButtonElement);
const latest = new Latest(byId("picture"), (problem) => showNothing("No state to show", problem));
const standIn = new Latest(pane, () => {}); // latest reports the same problem

/** @type {(id: string, field: string) => void} */
const pick = (id, field) => go({ id, field });
const opened = new Opened(load);
const tree = new TreeView(opened, { pick, listMessages: (id) => go({ involving: id }) });

/** @param {Parameters<typeof empty>} why */
function showNothing(...why) {
  standIn.cancel();
  fill(components, empty(...why));
  fill(exactness);
  say(byId("state-note"));
  say(changes);
  showPicture("");
}

function load() {
  fork.disabled = !session.has_code || !hasMessages();
  if (!hasMessages()) return showNothing("No state yet");
  latest.run(async (signal) => {
    const params = { session: session.name, seq: place.seq, find: place.find, open: opened.param };
    const showRecorded = () =>
      standIn.run(async (signal) => {
        const recorded = await get("state", { ...params, recorded: true }, signal);
        await unpressed(pane, signal);
        show(recorded, params.find);
        exactness.firstElementChild?.append(", replaying…");
      });
    const timer = session.has_code ? setTimeout(showRecorded, slowReplay) : 0;
    try {
      const state = await get("state", params, signal);
      await unpressed(pane, signal);
      standIn.cancel();
      show(state, params.find);
      showPicture(state.picture ?? "");
    } finally {
      clearTimeout(timer);
    }
  });
}

/**
 * @param {State} state
 * @param {string} find
 */
function show(state, find) {
  const weakest = state.parts.find((part) => part.basis === state.basis) ?? state.parts[0];
  const diverging = state.parts.filter((part) => part.diverges);
  fill(exactness, partLabel(state.exact ? (diverging[0] ?? weakest) : weakest));
  const whose = diverging.length < state.parts.length ? ` of ${processNames(diverging)}` : "";
  const diverges = diverging.length > 0 && [
    `This build does not reproduce this part of the log, so the state${whose} is shown as it was recorded. `,
    link("Find the first divergence", findDivergence),
  ];
  say(byId("state-note"), ...(diverges || []), state.trouble);
  say(changes, ...drawChanges(state, opened, pick));
  fill(components, tree.draw(state.tree, find, state.parts));
  markPicked();
}

function markPicked() {
  for (const row of components.querySelectorAll("div")) {
    row.ariaCurrent = row.dataset.id === place.id && row.dataset.path === place.field ? "true" : null;
  }
}

async function download() {
  const { seq } = place;
  const response = await request("fork", { session: session.name, seq });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: `seq-${seq}.db` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const doubts = decodeURIComponent(response.headers.get("Reprise-Doubts") ?? "");
  if (doubts) complain(`The slot is not exact: ${doubts}.`);
}

export function startState() {
  bind(byId("find", HTMLInputElement), "find");
  if (!session.has_code) fork.title = "Downloading a moment as a slot needs the game's code: use the game's own view command";
  fork.onclick = () => download().catch(complain);
  watchLog(["seq", "find"], load);
  watch(["id", "field"], markPicked);
}
