// Under `memplan watch`: asks for the data about once a second, and knows what has become of the game.

/** @import { Data } from "./model/data.js" */
import { choose, chosen } from "./base/state.js";

const POLL_MS = 1000;

/** A capture that has not changed for this long is no longer being written. */
const STILL_MS = 5000;

/** Whether the game is taken to be running, because its capture keeps changing. */
export function isChanging() {
  return chosen(".live") === "changing";
}

/** What to say of the watcher, or nothing on a saved page. */
export function liveStatus() {
  return {
    waiting: { text: "waiting for a capture", tone: "" },
    still: { text: "watching", tone: "" },
    changing: { text: "live", tone: "good" },
    stopped: { text: "the watcher has stopped", tone: "bad" },
  }[chosen(".live")];
}

/**
 * It never gives up, since the watcher may be started again.
 * @param {(data: Data) => void} load
 */
export async function poll(load) {
  /** @type {string?} */
  let version = null;
  let [hasAnswered, changedAt] = [false, -Infinity];
  choose({ ".live": "waiting" });
  for (;;) {
    const pause = new Promise((resolve) => setTimeout(resolve, POLL_MS));
    let status = "stopped";
    try {
      /** @type {Response} */
      const answer = await fetch("data", { cache: "no-store", headers: version ? { "If-None-Match": version } : {} });
      if (answer.status === 200) {
        load(await answer.json());
        version = answer.headers.get("ETag");
        // What is there at first may have been written long ago.
        if (hasAnswered) changedAt = performance.now();
      }
      if (answer.status === 204) status = "waiting";
      else if (answer.ok || answer.status === 304)
        status = performance.now() - changedAt < STILL_MS ? "changing" : "still";
      hasAnswered = true;
    } catch {
      // The next watcher may count its versions afresh.
      [hasAnswered, version] = [false, null];
    }
    choose({ ".live": status });
    await pause;
  }
}
