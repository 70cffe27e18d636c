// The page around a game: it claims the storage, runs the program, and says how that ended.

import { claim } from "./claim.js";
import { element, say, show, showGame } from "./notice.js";
import { download, run } from "./program.js";
import { offer } from "./report.js";
import { Volume, isFull } from "./volume.js";

/** @import { Notice } from "./notice.js" */
/** @import { Writer } from "./report.js" */

const { name = "", program: programURL = "" } = document.body.dataset;

async function main() {
  if (!isSecureContext) return show("insecure");
  const volume = await openStorage().catch((error) => show(isFull(error) ? "full" : "blocked", String(error)));
  if (!volume) return;
  show("loading");
  const progress = /** @type {HTMLProgressElement} */ (element("progress"));
  const program = await download(programURL, (bytes) => (progress.value = bytes)).catch((error) =>
    show("unreachable", String(error)),
  );
  if (program) await play(program, volume);
}

async function openStorage() {
  await claim(`reprise/${name}`, () => show("elsewhere"));
  const volume = await Volume.open(`reprise/${name}`);
  navigator.storage?.persist().catch(() => {}); // or the browser may delete it to make room. The player may be asked
  return volume;
}

/**
 * @param {WebAssembly.Module} program
 * @param {Volume} volume
 */
async function play(program, volume) {
  /** @type {Notice | undefined} */
  let trouble;
  volume.onTrouble = (error) => {
    trouble = isFull(error) ? "full" : "broken";
    say(isFull(error) ? "Something was not saved: the browser's storage is full." : `Something was not saved: ${error}`);
  };
  volume.onWhole = () => {
    if (trouble) say("");
    trouble = undefined;
  };
  globalThis.reprise = { onlyReport: false, offerReport: (write) => offer(() => write) };
  showGame();
  const { failed, output } = await run(program, volume);
  volume.onTrouble = volume.onWhole = () => {};
  say("");
  if (failed) show(trouble ?? "failed", output);
  else show(trouble ?? "ended");

  /** @type {Promise<Writer> | undefined} */
  let writer;
  offer(() => (writer ??= runForReport(program, volume)));
}

/**
 * Runs a program that has ended again, as far as it takes to write a report.
 * @param {WebAssembly.Module} program
 * @param {Volume} volume
 * @returns {Promise<Writer>}
 */
function runForReport(program, volume) {
  return new Promise((resolve, reject) => {
    globalThis.reprise = { onlyReport: true, offerReport: resolve };
    run(program, volume).then(() => reject(new Error("the game stops before it opens its files")), reject);
  });
}

element("again").onclick = () => location.reload();

// An engine takes every key that its canvas gets. This one is the way out.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Tab" || !event.shiftKey || !(event.target instanceof HTMLCanvasElement)) return;
    event.stopPropagation();
    event.preventDefault();
    element("report").focus();
  },
  { capture: true },
);

main().catch((error) => show("failed", String(error)));
