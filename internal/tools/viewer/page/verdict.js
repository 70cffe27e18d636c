// Replays the session with the game's code, and goes to where it first diverges.

import { stream } from "./api.js";
import { byId, fill, h, link, say, svg } from "./dom.js";
import { count, digits, percent } from "./format.js";
import { side } from "./json.js";
import { Latest } from "./latest.js";
import { watch } from "./place.js";
import { session } from "./session.js";
import { jump } from "./travel.js";

const banner = byId("verdict");
const latest = new Latest(banner, (problem) => show("bad", problem));

function dismiss() {
  latest.cancel();
  say(banner);
}

/**
 * @param {string} tone
 * @param {...import("./dom.js").Child} content
 */
function show(tone, ...content) {
  banner.className = `banner ${tone}`;
  if (banner.hidden) {
    const close = h(
      "button",
      { className: "icon quiet", title: "Close", onclick: dismiss },
      svg("svg", {}, svg("use", { href: "#i-close" })),
    );
    say(banner, h("div", ""), close);
  }
  fill(banner.children[0], content);
}

/** @param {import("./api.js").Divergence} divergence */
function showDivergence({ seq, what, differences, notes }) {
  const head = h("tr", "", h("th", "", "What differs"), h("th", "", "Recorded"), h("th", "", "Replayed"));
  const rows = differences.map((d) =>
    h("tr", "", h("td", "mono", d.what), h("td", "recorded", side(d.recorded)), h("td", "replayed", side(d.replayed))),
  );
  show(
    "bad",
    h(
      "strong",
      "",
      "Diverged at ",
      link(`seq ${digits(seq)}`, () => jump(seq)),
    ),
    ` ${what}`,
    rows.length > 0 && h("table", "", head, rows),
    ...notes.map((note) => h("p", "", note)),
  );
  jump(seq);
}

export function findDivergence() {
  if (!session.has_code) return;
  show("", "Replaying…");
  latest.run(async (signal) => {
    for await (const { done, progress, messages, divergence, unverified } of stream(
      "verify",
      { session: session.name },
      signal,
    )) {
      if (!done) show("", `Replaying… ${percent(progress)}`);
      else if (divergence) showDivergence(divergence);
      else
        show(
          "good",
          h("strong", "", "No divergence. "),
          `${count(messages, "message")} replayed as recorded.`,
          unverified && h("p", "", `Not replayed, since their code is not here: ${unverified.join(", ")}`),
        );
    }
  });
}

export function startVerdict() {
  const button = byId("verify");
  button.hidden = !session.has_code;
  button.onclick = findDivergence;
  watch(["session"], dismiss);
}
