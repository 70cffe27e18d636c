// The button that downloads a report.

import { element, say } from "./notice.js";

/** @typedef {(sink: ReportSink) => void} Writer */

/** The browser has this many milliseconds to take a report, before the page lets go of it. */
const DOWNLOAD_TIME = 60_000;

const button = /** @type {HTMLButtonElement} */ (element("report"));

/**
 * Makes the button work from now on.
 * @param {() => Writer | Promise<Writer>} writer
 */
export function offer(writer) {
  button.disabled = false;
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    say("Making the report…");
    try {
      const file = await collect(await writer());
      const url = URL.createObjectURL(file);
      Object.assign(document.createElement("a"), { href: url, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_TIME);
      say(`Downloaded ${file.name}`);
    } catch (error) {
      say(`There is no report: ${error instanceof Error ? error.message : error}`);
    }
    button.ariaBusy = null;
    if (element("notice").hidden) document.querySelector("canvas")?.focus();
  };
}

/**
 * @param {Writer} write
 * @returns {Promise<File>}
 */
function collect(write) {
  return new Promise((resolve, reject) => {
    /** @type {Blob[]} */
    const parts = []; // which the browser may keep on disk
    write({
      add: (bytes) => void parts.push(new Blob([bytes])),
      done: (name) => resolve(new File(parts, name, { type: "application/zip" })),
      fail: (why) => reject(new Error(why)),
    });
  });
}
