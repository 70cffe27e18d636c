// What a session ends in: a find of the explorer, or the input that the game died
// in. That one never finished, so it is in no list of messages.

import { byId, closer, h, link, say } from "./dom.js";
import { clock, count, digits, shortId } from "./format.js";
import { inline } from "./json.js";
import { go, visit } from "./place.js";
import { onSession, session } from "./session.js";

const banner = byId("crash");

/** What the banner was last given, so that it stays closed once it is. */
let shown = "";

/**
 * @param {string} name of a session
 * @param {number} seq
 */
const linkTo = (name, seq) =>
  link(`seq ${digits(seq)}`, () => visit({ tab: "log", session: name, seq, follow: false, from: 0, to: 0 }));

/** @param {import("./api.js").Crash} crash */
function describeCrash({ own, input, running, type, after, unlogged, session: name }) {
  return [
    h("strong", "", `${own ? "The game" : "The session before this one"} died in ${input.subject} `),
    input.data !== "{}" && inline(input.data),
    ` from ${input.source} at ${clock(input.time)}`,
    running &&
      h(
        "span",
        "",
        ", in the code of ",
        link(`${type} ${shortId(running)}`, () => go({ find: running })),
      ),
    h(
      "p",
      "",
      `Its log ends ${unlogged > 0 ? count(unlogged, "input") : "just"} before that, at `,
      linkTo(name, after),
      ". To run the input again: ",
      h("code", "", "GAME replay verify LOG --crash"),
    ),
  ];
}

function show() {
  const { crash, find, name, opening } = session;
  if (shown === JSON.stringify([crash, find])) return;
  shown = JSON.stringify([crash, find]);
  if (!crash && !find) return say(banner);
  const found =
    find && h("div", "", "A find of the explorer, which ends at ", linkTo(name, opening), ": ", h("strong", "", find));
  say(
    banner,
    h("div", "", found, crash && describeCrash(crash)),
    closer(() => say(banner)),
  );
}

export function startCrash() {
  onSession(show);
  show();
}
