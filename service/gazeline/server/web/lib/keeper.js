// Keeps the stored calibration and the stream's the same, through clicks, imports and other tabs.

import { GazelineError } from "./messages.js";
import { Calibrations, parseCalibration } from "./storage.js";

const SETUP = [
  "model",
  "mirrored",
  "fov_deg",
  "focal_px",
  "principal_px",
  "projection",
  "distortion",
  "region",
];
const FEWEST_FIRST_SAMPLES = 12;

const sizeOf = ({ width, height }) => `${width}x${height}`;

export class Keeper {
  /** Why the service refused the calibration. It stays stored, since its camera may come back. */
  refusal = null;
  /** Counts the calibrations that replaced the one before, and did not build on it. */
  generation = 0;
  #calibrations;
  #service;
  #options;
  #toStream;
  #changed;
  #sent = null;
  #onTrial = false;
  #triedSize;
  #first = [];

  /** `options` is the stream's live object, and `toStream(calibration)` sets that option. */
  constructor({ storageKey, service, options, toStream, changed }, signal) {
    this.#calibrations = new Calibrations(storageKey);
    this.#service = service;
    this.#options = options;
    this.#toStream = toStream;
    this.#changed = changed;
    this.#calibrations.watch(() => this.#sync(), signal);
  }

  get record() {
    return this.#calibrations.get(this.#options.model);
  }

  /** The stream uses this string, or none, in place of the stored one until `resume`. */
  trial(calibration) {
    this.#onTrial = true;
    this.#send(calibration);
  }

  resume() {
    this.#onTrial = false;
    this.#sync();
  }

  /** Changes options under the calibration, which may belong to others or suit these better. */
  around(change) {
    const { model } = this.#options;
    const sent = this.#sent;
    this.#send(null);
    change();
    if (model !== this.#options.model) this.#startAfresh();
    if (this.#onTrial) this.#send(sent);
    this.#sync();
  }

  /** `picture` is the frame that it did not suit. A damaged calibration is refused without one. */
  refused(error, picture) {
    if (!this.#sent) return;
    this.refusal = error;
    this.#triedSize = picture && sizeOf(picture);
    this.#changed();
  }

  /** A refused calibration is offered again at another size, as when a phone is turned back. */
  answered({ image }, user) {
    if (!this.refusal) return;
    if (user?.calibrated) {
      this.refusal = null;
      this.#changed();
    } else if (this.#triedSize && this.#triedSize !== sizeOf(image)) {
      this.#triedSize = sizeOf(image);
      this.#toStream(this.#sent);
    }
  }

  replace(record) {
    this.#startAfresh();
    this.#calibrations.set(this.#options.model, record);
    this.#sync();
  }

  /** The report on these samples, which are added to `calibration` if there is one. */
  fit(samples, calibration) {
    const { screen_px, screen_cm, camera_cm } = this.#options;
    return this.#service.calibrate({
      samples,
      screen_px,
      ...(calibration ? { calibration } : { screen_cm, camera_cm }),
    });
  }

  /**
   * Without a calibration, samples wait until there are enough for one. The result is dropped if
   * anything else changed the calibration meanwhile.
   */
  async learn(samples) {
    const { record, generation } = this;
    const all = record ? samples : [...this.#first, ...samples];
    if (!record && all.length < FEWEST_FIRST_SAMPLES) return void (this.#first = all);
    const { calibration } = await this.fit(all, record?.calibration);
    this.#first = [];
    if (generation !== this.generation || record?.calibration !== this.record?.calibration) return;
    this.#calibrations.set(this.#options.model, {
      errorDeg: null,
      screenPx: this.#options.screen_px,
      ...record,
      calibration,
    });
    this.#sync();
  }

  export() {
    return this.#calibrations.export(this.#options.model);
  }

  /** The service first tries it on an empty frame, so that a bad one never replaces a good one. */
  async import(text, { videoWidth, videoHeight }) {
    const record = parseCalibration(text)?.record;
    if (!record) throw new GazelineError({ code: "no_calibration" });
    const { canvas } = new OffscreenCanvas(videoWidth, videoHeight).getContext("2d");
    const setup = SETUP.filter((name) => this.#options[name]).map((name) => [name, this.#options[name]]);
    const frame = await canvas.convertToBlob({ type: "image/jpeg" });
    await this.#service.gaze(frame, [...setup, ["calibration", record.calibration]]);
    this.replace(record);
  }

  #startAfresh() {
    this.generation += 1;
    this.#first = [];
  }

  #sync() {
    const calibration = this.record?.calibration ?? null;
    if (!this.#onTrial && calibration !== this.#sent) this.#send(calibration);
    this.#changed();
  }

  #send(calibration) {
    this.#sent = calibration;
    this.refusal = null;
    this.#toStream(calibration);
  }
}
