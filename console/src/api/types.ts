/** The shapes of requests and answers, read off the generated description of the API. */
import type { components, paths } from "./generated";

export type Schemas = components["schemas"];
export type Problem = Schemas["ProblemView"];

export type Method = "get" | "post" | "put" | "patch" | "delete";

export type AnyRoute = keyof paths;

/** The routes that take a method. */
export type Route<M extends Method> = {
  [R in keyof paths]: paths[R][M] extends { responses: unknown } ? R : never;
}[keyof paths];

type Operation<M extends Method, R extends keyof paths> = paths[R][M];
type JsonOf<T> = T extends { content: { "application/json": infer Body } } ? Body : never;

export type Answer<M extends Method, R extends keyof paths> =
  Operation<M, R> extends { responses: infer All }
    ? JsonOf<All[keyof All & (200 | 201 | 202)]>
    : never;

type BodyOf<O> = O extends { requestBody: infer Body } ? { body: JsonOf<Body> } : { body?: Blob };

/** `path`, `query` and `body`, each required if the route requires it. */
export type Request<M extends Method, R extends keyof paths> =
  Operation<M, R> extends { parameters: infer Given }
    ? Omit<Given, "header" | "cookie"> & BodyOf<Operation<M, R>>
    : never;

/** The request may be left out where nothing in it is required. */
export type Arguments<T> = object extends T ? [request?: T] : [request: T];

export interface PageOf<T> {
  items: T[];
  nextCursor: string | null;
}
export type ListRoute = {
  [R in Route<"get">]: Answer<"get", R> extends PageOf<unknown> ? R : never;
}[Route<"get">];
export type ItemOf<R extends ListRoute> = Answer<"get", R> extends PageOf<infer T> ? T : never;
