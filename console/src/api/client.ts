/** The one place that calls the API. It keeps large integers exact, which `Response.json` does not. */
import { decodeAnswer } from "@/json/answers";
import { asObject, asText, encode, type Json, tryDecode } from "@/json/value";

import type { Answer, AnyRoute, Arguments, Method, Problem, Request, Route } from "./types";

type Scalar = string | number | boolean;

export interface AnyRequest {
  path?: Record<string, Scalar>;
  query?: Record<string, Scalar | Scalar[] | null | undefined>;
  body?: unknown;
}

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status: number,
    readonly code = "",
    readonly problems: Problem[] = [],
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

let csrfToken = "";

export function setCsrfToken(token: string): void {
  csrfToken = token;
}

export function urlOf(route: AnyRoute, { path = {}, query = {} }: AnyRequest = {}): string {
  // A file's path keeps its slashes.
  const filled = route.replace(/\{(\w+)\}/g, (_, name: string) =>
    String(path[name])
      .split("/")
      .map(encodeURIComponent)
      .join(name === "path" ? "/" : "%2F"),
  );
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query))
    for (const value of [values ?? []].flat()) search.append(name, String(value));
  return search.size ? `${filled}?${search.toString()}` : filled;
}

/** For routes that are chosen at run time. `api` is the same with its types checked. */
export async function send(method: Method, route: AnyRoute, request: AnyRequest = {}) {
  const { body } = request;
  const isJson = body !== undefined && !(body instanceof Blob);
  let response: Response, text: string;
  try {
    response = await fetch(urlOf(route, request), {
      method: method.toUpperCase(),
      headers: { "X-CSRF-Token": csrfToken, ...(isJson && { "Content-Type": "application/json" }) },
      body: isJson ? encode(body) : body,
    });
    text = await response.text();
  } catch {
    throw new ApiError("Stepwell cannot be reached. Check that it is running, and try again.", 0);
  }
  if (!response.ok) throw refusal(response.status, tryDecode(text));
  return text ? decodeAnswer(text) : null;
}

function refusal(status: number, answer: Json | undefined): ApiError {
  const { detail, code, errors = [] } = asObject(answer);
  const message = asText(detail) || `The server answered with status ${status}.`;
  return new ApiError(message, status, asText(code), errors as Problem[]);
}

function sender<M extends Method>(method: M) {
  return <R extends Route<M>>(route: R, ...[request]: Arguments<Request<M, R>>) =>
    send(method, route, request) as Promise<Answer<M, R>>;
}

export const api = {
  get: sender("get"),
  post: sender("post"),
  put: sender("put"),
  patch: sender("patch"),
  delete: sender("delete"),
};
