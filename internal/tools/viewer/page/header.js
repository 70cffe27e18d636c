// The top bar: the game, its sessions, following, and light or dark.

import { byId, fill, h, visible } from "./dom.js";
import { clock, count, date, size } from "./format.js";
import { go, place, visit, watch } from "./place.js";
import { onSession, session } from "./session.js";

const endings = {
  live: { tone: "good", meaning: "The game is running" },
  sealed: { tone: "", meaning: "The log was ended in order" },
  unsealed: { tone: "warn", meaning: "The game stopped without ending this log, as in a crash" },
};

const chooser = byId("session", HTMLSelectElement);
const root = document.documentElement;

/**
 * Spells out the number and the date in a session's name, if it has them.
 * @param {string} name
 */
function sessionLabel(name) {
  const [, number, y, m, d, hh, mm, ss] = /^0*(\d+)-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-\w+$/.exec(name) ?? [];
  return number ? `Session ${number} · ${date(`${y}-${m}-${d}T${hh}:${mm}:${ss}Z`)}` : name;
}

/** The newest session that the user has had the chance to choose. */
let known = "";

/** @param {string} name */
function choose(name) {
  visit({ session: name, seq: 0, follow: false, from: 0, to: 0 });
  byId("track").focus(); // or else the arrow keys would go on choosing sessions
}

function show() {
  const { game, game_version, name, sessions, ending } = session;
  document.title = `${game} · Reprise`;
  fill(byId("game"), game, h("span", "dim", ` ${game_version}`));
  const names = (sessions.includes(name) ? sessions : [...sessions, name]).toReversed();
  if (names.join() !== [...chooser.options].map((option) => option.value).join())
    fill(
      chooser,
      names.map((value) => h("option", { value }, sessionLabel(value))),
    );
  chooser.value = chooser.title = name;
  if (!known || name === names[0]) known = names[0];
  byId("newer").hidden = known === names[0];
  byId("redacted").hidden = !session.redacted;
  const facts = [
    count(session.last_seq - session.first_seq + 1, "message"),
    clock(session.end - session.start, 0),
    size(session.bytes),
  ];
  fill(byId("facts"), facts.join(" · ")).title = visible(
    `Started ${date(session.started)}\nSeed ${session.seed}\n${session.build}`,
  );
  Object.assign(fill(byId("ending"), ending), { className: `badge ${endings[ending].tone}`, title: endings[ending].meaning });
}

export function toggleFollow() {
  go({ follow: !place.follow });
}

export function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

/** Makes each button with data-set="KEY" choose its value for that key of the place. */
function startSwitches() {
  for (const button of document.querySelectorAll("button")) {
    const key = /** @type {import("./place.js").Key | undefined} */ (button.dataset.set);
    if (!key) continue;
    button.onclick = () =>
      go({ [key]: button.value, ...(key === "axis" && place.axis !== button.value ? { from: 0, to: 0 } : {}) });
    watch([key], () => (button.ariaPressed = String(place[key] === button.value)));
  }
}

export function startHeader() {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  byId("theme").onclick = toggleTheme;
  byId("follow").onclick = toggleFollow;
  chooser.oninput = () => choose(chooser.value);
  byId("newer").onclick = () => choose(chooser.options[0].value);
  startSwitches();
  watch(["follow"], () => (byId("follow").ariaPressed = String(place.follow)));
  watch(["tab"], () => ["log", "saves"].forEach((tab) => (byId(tab).hidden = place.tab !== tab)));
  onSession(show);
  show();
}
