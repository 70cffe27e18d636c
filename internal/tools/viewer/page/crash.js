// The input that a game died in. It never finished, so it is in no list of messages.

import { byId, closer, h, link, say } from "./dom.js";
import { clock, digits, shortId } from "./format.js";
import { inline } from "./json.js";
import { go, visit } from "./place.js";
import { onSession, session } from "./session.js";

const banner = byId("crash");

/** What the banner was last given, so that it stays closed once it is. */
let shown = "";

function show() {
  const { crash } = session;
  if (shown === JSON.stringify(crash)) return;
  shown = JSON.stringify(crash);
  if (!crash) return say(banner);
  const { input, running, after } = crash;
  const goThere = () => visit({ tab: "log", session: crash.session, seq: after, follow: false, from: 0, to: 0 });
  const story = h(
    "div",
    "",
    h("strong", "", `${crash.own ? "The game" : "The session before this one"} died in ${input.subject} `),
    inline(input.data),
    ` from ${input.source} at ${clock(input.time)}`,
    running && [", in the code of ", link(shortId(running), () => go({ find: running }))],
    h(
      "p",
      "",
      "Its log ends before that, at ",
      link(`seq ${digits(after)}`, goThere),
      ". To run the input again: ",
      h("code", "", "GAME replay verify LOG --crash"),
    ),
  );
  say(
    banner,
    story,
    closer(() => say(banner)),
  );
}

export function startCrash() {
  onSession(show);
  show();
}
