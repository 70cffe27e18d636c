// All that the page says to the player.

const notices = {
  loading: ["Loading…", ""],
  elsewhere: ["The game is open in another tab", "Play there, or close that tab and the game goes on here."],
  insecure: [
    "The game needs a secure address",
    "The browser keeps its saves only on a page that comes over https, or from localhost.",
  ],
  blocked: [
    "The browser's storage is blocked",
    "The game has nowhere to keep your progress. Allow this site to store data (cookies and site data in the browser's settings), and try again.",
  ],
  full: [
    "The browser's storage is full",
    "The game has stopped, so as not to lose your progress. Free some disk space, or delete the data of other sites, and try again.",
  ],
  broken: ["The browser's storage has failed", "The game has stopped. This happens if the site's data is deleted during play."],
  unreachable: ["The game could not be loaded", "Check your connection, and try again."],
  failed: [
    "The game has stopped with an error",
    "Try again to go on from where you were. The report below helps its makers to find the cause.",
  ],
  ended: ["The game is closed", "Your progress is saved."],
};

/** @typedef {keyof typeof notices} Notice */

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Covers the game with a notice.
 * @param {Notice} notice
 * @param {string} [details]
 */
export function show(notice, details = "") {
  document.body.dataset.state = notice;
  [element("headline").textContent, element("advice").textContent] = notices[notice];
  element("notice").hidden = false;
  element("progress").hidden = notice !== "loading";
  element("details").hidden = !details;
  element("output").textContent = details;
  const again = element("again");
  again.hidden = notice === "loading" || notice === "elsewhere" || notice === "insecure";
  again.textContent = notice === "ended" ? "Play again" : "Try again";
  again.focus();
}

export function showGame() {
  document.body.dataset.state = "playing";
  element("notice").hidden = true;
}

/**
 * Puts a line below the game.
 * @param {string} text
 */
export function say(text) {
  element("status").textContent = text;
}
