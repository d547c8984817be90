// The course of a calibration: the seating check, the routine, the fit, and a check on new dots.

import { errorMap, seatingView } from "./figures.js";
import { messageFor } from "./messages.js";
import { Overlay } from "./overlay.js";
import { Recording } from "./recording.js";
import { CHECK, ROUTINES } from "./routine.js";
import { sampleOf } from "./samples.js";

const POOR_DEG = 4;
const MOST_UNATTENDED_RETRIES = 2;
const INSTRUCTIONS = {
  moving:
    "Follow the dot with your eyes. When it rests in the middle, keep looking at it while you " +
    "nod, turn and circle your head a little. It takes 30 seconds.",
  still: "Look at each dot until it moves on. Sit as you usually do. It takes 25 seconds.",
};
const OTHER = { moving: ["still", "Use still dots"], still: ["moving", "Use the moving dot"] };
const AGAIN = Symbol("start again");

/** Resolves to the newest report, or to null if the person left without one. */
export function calibrate(session, { routine, fullScreen = true } = {}) {
  routine ??= matchMedia("(prefers-reduced-motion: reduce)").matches ? "still" : "moving";
  if (!Object.hasOwn(ROUTINES, routine)) throw new TypeError('routine is "moving" or "still"');
  return new Course(session, routine, fullScreen).run();
}

class Course {
  #session;
  #routine;
  #overlay;
  #retries = 0;
  #adding;

  constructor(session, routine, fullScreen) {
    this.#session = session;
    this.#routine = routine;
    this.#overlay = new Overlay(fullScreen, session.signal);
  }

  async run() {
    let report = null;
    try {
      for (;;) {
        try {
          await this.#seat();
          report = await this.#measure();
          await this.#showResult(report);
          return report;
        } catch (error) {
          if (error !== AGAIN) throw error;
        }
      }
    } catch (error) {
      if (error !== this.#overlay.signal.reason) throw error;
      return report;
    } finally {
      await this.#overlay.close();
      await this.#adding;
    }
  }

  async #seat() {
    const [session, overlay] = [this.#session, this.#overlay];
    session.use(null); // an old calibration would bring its old weights
    const seated = new AbortController();
    const figure = seatingView(session, AbortSignal.any([seated.signal, overlay.signal]));
    for (;;) {
      await overlay.fillScreen();
      const [other, label] = OTHER[this.#routine];
      const choice = await overlay.ask({
        name: "seating",
        title: "Sit as you usually do",
        text: INSTRUCTIONS[this.#routine],
        figure,
        buttons: { start: "Start", [other]: label, cancel: "Cancel" },
        unattended: { choice: "start", seconds: 10, ready: () => session.status().code === "tracking" },
      });
      if (choice === "start") break;
      this.#routine = choice;
    }
    seated.abort();
    await overlay.fillScreen();
    session.measureScreen();
  }

  async #measure() {
    const session = this.#session;
    const samples = (looks) =>
      looks.map(({ face, fractions }) => sampleOf(face, fractions, session.screenPx()));
    const fitted = await this.#fit(samples(await this.#record(ROUTINES[this.#routine])));
    session.use(fitted.calibration);
    const checked = await this.#record(CHECK, (face) => face.calibrated && face.screen);
    const checks = samples(checked);
    const report = { ...fitted, ...score(checks, checked, fitted) };
    session.keep(report);
    // The check's samples have been judged, and may now teach. The fit is good without them.
    this.#adding = session.fit(checks, fitted.calibration).then(
      ({ calibration }) => session.keep(Object.assign(report, { calibration })),
      () => {},
    );
    return report;
  }

  async #record(steps, wanted) {
    const recording = new Recording(steps, wanted);
    const status = this.#session.status;
    while (!(await recording.play(this.#overlay, this.#session))) {
      await this.#retry({
        title: "Paused",
        text: `${status().message || messageFor("no_eyes")} What you have done so far is kept.`,
        buttons: { retry: "Go on", again: "Start again" },
        ready: () => status().tracking,
      });
    }
    return recording.looks;
  }

  async #fit(samples) {
    for (;;) {
      try {
        return await this.#overlay.until(this.#session.fit(samples));
      } catch (error) {
        if (!error.passing && ![409, 422].includes(error.status)) throw error;
        await this.#retry(
          error.passing
            ? {
                title: "Paused",
                text: `${error.message} What you have done so far is kept.`,
                buttons: { retry: "Try again" },
              }
            : { title: "That did not work", text: error.message, buttons: { again: "Start again" } },
        );
      }
    }
  }

  /** Returns if the person wants to go on. */
  async #retry({ title, text, buttons, ready }) {
    const choice = this.#retries++ < MOST_UNATTENDED_RETRIES ? Object.keys(buttons)[0] : "cancel";
    const question = { name: "trouble", title, text, buttons: { ...buttons, cancel: "Cancel" } };
    if ((await this.#overlay.ask({ ...question, unattended: { choice, seconds: 6, ready } })) === "again")
      throw AGAIN;
  }

  async #showResult(report) {
    const { error_px, error_deg, targets, warnings } = report;
    const gaps = targets.length < CHECK.length || warnings.some(({ code }) => code === "dropped_targets");
    const text = [
      `The point missed by about ${Math.round(error_px)} pixels, on dots that the calibration had not seen.`,
      gaps && "Your eyes were not seen well on a part of the screen.",
      error_deg > POOR_DEG && "More light on your face, or sitting closer, may do better.",
    ];
    const choice = await this.#overlay.ask({
      name: "result",
      title: error_deg === null ? "Calibrated" : `Mean error ${error_deg.toFixed(1)}°`,
      text: text.filter(Boolean).join(" "),
      figure: errorMap(targets, this.#session.screenPx()),
      buttons: { done: "Done", again: "Calibrate again" },
      unattended: { choice: "done", seconds: 5 },
    });
    if (choice === "again") throw AGAIN;
  }
}

/** The check's errors, in a report's terms. The fit's own errors give the degrees in a pixel. */
function score(samples, looks, fitted) {
  const misses = samples.map(({ target }, index) => {
    const { x_px, y_px } = looks[index].face.screen;
    return { target, px: Math.hypot(x_px - target.x_px, y_px - target.y_px) };
  });
  const errors = (some) => {
    const error_px = some.reduce((sum, { px }) => sum + px, 0) / some.length;
    return { error_px, error_deg: fitted.error_px ? (error_px * fitted.error_deg) / fitted.error_px : null };
  };
  const byDot = Map.groupBy(misses, ({ target }) => `${target.x_px},${target.y_px}`);
  const targets = [...byDot.values()].map((some) => ({
    target: some[0].target,
    samples: some.length,
    ...errors(some),
  }));
  return { ...errors(misses), targets };
}
