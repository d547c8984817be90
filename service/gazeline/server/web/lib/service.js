// The service's HTTP routes. A failure throws a GazelineError.

import { GazelineError } from "./messages.js";

const PATIENCE_MS = 15000;
const SLOWEST_BYTES_PER_MS = 100;

export class Service {
  #base;
  #key;
  #token;

  /** `key` is an API key, a token, or a function that resolves to a fresh token. */
  constructor({ url, key } = {}) {
    this.#base = url
      ? new URL(String(url).replace(/\/*$/, "/"), location.href)
      : new URL("../../", import.meta.url);
    this.#key = key;
  }

  url(path) {
    return new URL(path, this.#base);
  }

  async freshKey() {
    return (this.#token = typeof this.#key === "function" ? await this.#key() : this.#key);
  }

  gaze(image, options, signal) {
    return this.call(`gaze?${new URLSearchParams(options)}`, { body: image, signal });
  }

  calibrate(request) {
    return this.call("calibration", {
      body: JSON.stringify(request),
      headers: { "Content-Type": "application/json" },
    });
  }

  /** Posts `body` if there is one. Resolves to the answer's JSON, or else its Blob. */
  async call(path, request = {}) {
    const mayHaveExpired = this.#token && typeof this.#key === "function";
    try {
      return await this.#fetch(path, request);
    } catch (error) {
      if (error.code !== "bad_key" || !mayHaveExpired) throw error;
      this.#token = null;
      return this.#fetch(path, request);
    }
  }

  async #fetch(path, { body, headers, signal }) {
    const timeout = AbortSignal.timeout(PATIENCE_MS + Math.round((body?.size ?? 0) / SLOWEST_BYTES_PER_MS));
    let reply, answer;
    try {
      const key = this.#token ?? (await this.freshKey());
      const bytes = key && String.fromCharCode(...new TextEncoder().encode(key)); // a header holds bytes
      reply = await fetch(this.url(path), {
        method: body ? "POST" : "GET",
        body,
        headers: { ...headers, ...(key && { Authorization: `Bearer ${bytes}` }) },
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      answer = await (reply.headers.get("Content-Type")?.includes("json") ? reply.json() : reply.blob());
    } catch (error) {
      throw new GazelineError({ code: timeout.aborted ? "timed_out" : "unreachable", detail: error.message });
    }
    if (reply.ok) return answer;
    const proxyCode = reply.status === 413 ? "body_too_large" : "unreachable";
    throw new GazelineError({ code: proxyCode, ...answer, status: reply.status });
  }
}
