// The saves tab's list of slots.

import { get } from "./api.js";
import { byId, empty, fill, h, link, say } from "./dom.js";
import { clock, date, digits } from "./format.js";
import { Latest } from "./latest.js";
import { go, place, watch } from "./place.js";

const pageSize = 50;
/** How often the slots are listed again, in milliseconds. */
export const relistEvery = 3000;

const list = byId("slots");
const search = byId("slot-search", HTMLInputElement);
const against = byId("against", HTMLSelectElement);
const latest = new Latest(list, (problem) => fill(list, empty("No slots to show", problem)));

let limit = pageSize;
let listed = "";

/** @param {import("./api.js").Slot} slot */
export function thumbnail(slot) {
  if (!slot.thumbnail) return h("div", "thumbnail", "No picture");
  const image = h("img", { className: "thumbnail", src: slot.thumbnail, alt: "" });
  image.onload = () => image.classList.toggle("tiny", 2 * image.naturalWidth < image.width);
  return image;
}

/** @param {import("./api.js").Slot} slot */
function card(slot) {
  // With Shift, a click picks the slot to compare with.
  const onclick = (/** @type {MouseEvent} */ event) =>
    go(event.shiftKey && slot.slot !== place.slot ? { against: slot.slot } : { slot: slot.slot, against: "" });
  return h(
    "button",
    { className: "slot", value: slot.slot, onclick },
    thumbnail(slot),
    h(
      "div",
      "",
      h("span", "name", h("strong", "clip", slot.slot), h("span", "badge warn")),
      h("span", "dim clip", slot.scene && `${slot.scene} · `, `${clock(slot.play_time, 0)} played`),
      h("span", "dim clip", date(slot.saved)),
    ),
  );
}

function highlight() {
  for (const button of list.querySelectorAll("button")) {
    if (!button.value) continue;
    button.ariaPressed = String(button.value === place.slot);
    button.querySelector(".badge")?.replaceChildren(button.value === place.against ? "compared" : "");
  }
  for (const option of against.options) option.disabled = option.value === place.slot;
  against.value = place.against;
}

/** @param {() => void} onNews called if the slots are not as they were */
export function listSlots(onNews = () => {}) {
  if (place.tab !== "saves") return;
  latest.run(async (signal) => {
    const answer = await get("slots", { find: search.value, limit }, signal);
    const { slots, size, names, trouble } = answer;
    const deleted = listed !== "" && !names.includes(place.slot);
    if ((!place.slot || deleted) && slots.length > 0) go({ slot: slots[0].slot });
    if (listed === JSON.stringify(answer)) return;
    listed = JSON.stringify(answer);
    const showMore = () => {
      limit += pageSize;
      listSlots();
    };
    byId("saves").classList.toggle("none", names.length === 0);
    fill(byId("slot-count"), digits(names.length));
    say(byId("slot-trouble"), trouble);
    fill(
      against,
      h("option", { value: "" }, "Compare with…"),
      names.map((value) => h("option", { value }, value)),
    );
    fill(
      list,
      slots.map(card),
      size > slots.length && h("p", "more", link("Show more", showMore)),
      size === 0 &&
        (names.length > 0
          ? empty("No slot matches")
          : empty("No saves", "Slots show here when the viewer is given a data folder or a report that has some.")),
    );
    highlight();
    onNews();
  });
}

export function startSlots() {
  search.oninput = () => listSlots();
  against.oninput = () => go({ against: against.value });
  watch(["tab"], listSlots);
  watch(["slot", "against"], highlight);
}
