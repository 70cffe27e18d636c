// Tells the player what is wrong, in words that are meant for players.

import { say } from "./dom.js";
import { Refusal } from "./vendor/client.js";

const retryPause = 1000;

/** The codes of the refusals that no second try would change. */
const final = [400, 404, 409];

/** @param {unknown} problem */
const isFinal = (problem) => problem instanceof Refusal && final.includes(problem.code);

/** @param {unknown} [problem] none takes the last one away */
export function report(problem) {
  if (problem) console.warn(problem);
  const words = problem instanceof Refusal ? problem.message : "the connection is lost";
  say("problem", problem ? `${words}.${isFinal(problem) ? "" : " Trying again…"}` : "");
}

export const pause = () => new Promise((resume) => setTimeout(resume, retryPause));

/**
 * Tries until it works, or is refused for good.
 * @template T
 * @param {() => Promise<T>} work
 */
export async function persist(work) {
  for (; ; await pause()) {
    try {
      const result = await work();
      report();
      return result;
    } catch (problem) {
      if (isFinal(problem)) throw problem;
      report(problem);
    }
  }
}
