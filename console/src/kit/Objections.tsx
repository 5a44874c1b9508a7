import { type ReactNode, useEffect, useRef, useState } from "react";
import { ApiError } from "../api/client";
import { ObjectionsContext, objectionTo } from "./objection";
import { Failure } from "./Problem";

/**
 * Goes around a form's fields. A problem of `error` that names one of them shows by that field, and
 * the others show below them all.
 */
export function Objections({ error, children }: { error: unknown; children: ReactNode }) {
  const [names] = useState(() => new Set<string>());
  const problems = error instanceof ApiError ? error.problems : [];
  const others = problems.filter((each) => ![...names].some((name) => objectionTo(name, each)));
  const rest = error instanceof ApiError ? others.length > 0 && new ApiError(0, others) : error;

  // A long form may have scrolled its end out of view.
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (error) end.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  return (
    <ObjectionsContext value={{ problems, names }}>
      {children}
      {!!rest && (
        <div ref={end}>
          <Failure error={rest} />
        </div>
      )}
    </ObjectionsContext>
  );
}
