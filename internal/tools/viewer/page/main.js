// Starts the page. Panes do not call each other: each watches the place
// (place.js) and the session (session.js), and asks the server for what it shows.

import { startCrash } from "./crash.js";
import { startFilters } from "./filters.js";
import { startHeader } from "./header.js";
import { startHistory } from "./history.js";
import { startKeys } from "./keys.js";
import { startMessage } from "./message.js";
import { startMessages } from "./messages.js";
import { startPlot } from "./plot.js";
import { complain, openSession } from "./session.js";
import { startSlot } from "./slot.js";
import { startSlots } from "./slots.js";
import { startSplitters } from "./splitters.js";
import { startState } from "./state.js";
import { startTimeline } from "./timeline.js";
import { startTimings } from "./timings.js";
import { startTravel } from "./travel.js";
import { startVerdict } from "./verdict.js";

try {
  await openSession();
  startHeader();
  startCrash();
  startTimeline();
  startTravel();
  startFilters();
  startMessages();
  startMessage();
  startState();
  startPlot();
  startHistory();
  startVerdict();
  startTimings();
  startSlots();
  startSlot();
  startSplitters();
  startKeys();
} catch (error) {
  complain(error);
}
