// Replays the session with the game's code, and goes to where it first diverges or breaks an invariant.

import { stream } from "./api.js";
import { byId, closer, fill, h, link, say } from "./dom.js";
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
  if (banner.hidden) say(banner, h("div", ""), closer(dismiss));
  fill(banner.children[0], content);
}

/** @param {import("./api.js").Divergence} divergence */
function showDivergence({ seq, what, differences, more, notes }) {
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
    ...notes.map((note) => h("p", "", note)),
    rows.length > 0 && h("table", "", head, rows),
    more > 0 && h("p", "", `These are the first ${digits(rows.length)} of ${count(rows.length + more, "difference")}.`),
  );
  banner.scrollTop = 0;
  jump(seq);
}

/** @param {import("./api.js").Broken} broken */
function showBroken({ invariant, process, cause, input }) {
  const headline = `The invariant “${invariant}”${process ? ` of ${process}` : ""} is first broken at `;
  show(
    "bad",
    h(
      "strong",
      "",
      headline,
      link(`seq ${digits(input.seq)}`, () => jump(input.seq)),
    ),
    ` (${input.subject} from ${input.source})`,
    h("p", "", cause),
  );
  jump(input.seq);
}

/** @param {import("./api.js").Verdict} verdict */
function showAgreement({ messages, unverified }) {
  const { crash } = session;
  const scope = !crash ? "" : crash.own ? " before the crash" : " in this session, which came after the crash";
  show(
    crash || unverified ? "warn" : "good",
    h("strong", "", `No divergence${scope}. `),
    `${count(messages, "message")} replayed as recorded.`,
    crash && h("p", "", `The input that the game died in, ${crash.input.subject}, was not run.`),
    unverified && h("p", "", `Not replayed, since their code is not here: ${unverified.join(", ")}`),
  );
}

export function findDivergence() {
  if (!session.has_code) return;
  show("", "Replaying…");
  latest.run(async (signal) => {
    for await (const verdict of stream("verify", { session: session.name }, signal)) {
      if (!verdict.done) show("", `Replaying… ${percent(verdict.progress)}`);
      else if (verdict.divergence) showDivergence(verdict.divergence);
      else if (verdict.broken) showBroken(verdict.broken);
      else showAgreement(verdict);
    }
  });
}

export function startVerdict() {
  const button = byId("verify");
  button.hidden = !session.has_code;
  button.onclick = findDivergence;
  watch(["session"], dismiss);
}
