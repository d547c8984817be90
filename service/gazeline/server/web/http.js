// The service's HTTP routes. A failure throws a problem: an Error with `code` and `detail`.

import { secrets } from "./storage.js";

export const getModels = () => call("models");

export const postPhoto = (body, options) =>
  call(`gaze?${new URLSearchParams(options)}`, { method: "POST", body });

export const postCalibration = (request) =>
  call("calibration", {
    method: "POST",
    body: JSON.stringify(request),
    headers: { "Content-Type": "application/json" },
  });

export async function getSample() {
  return (await reach("web/sample.jpg")).blob();
}

async function call(path, request = {}) {
  const key = secrets.get("key");
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await reach(path, { ...request, headers });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  throw problem(body?.code, body?.detail ?? `The service answered with status ${reply.status}.`);
}

async function reach(path, request) {
  try {
    return await fetch(path, request);
  } catch {
    throw problem("unreachable", "The service cannot be reached. Check that it runs, and try again.");
  }
}

const problem = (code, detail) => Object.assign(new Error(detail), { code, detail });
