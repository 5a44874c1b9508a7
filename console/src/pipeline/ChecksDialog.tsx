import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, call, type Schemas } from "../api/client";
import { Button, Dialog, Failure, Notice, ProblemCard, Spinner, Stack } from "../kit";
import { count, plural } from "../lib/format";

type Finding = Schemas["Check"] & { problem: Schemas["Problem"] };

/** The failures and then the warnings, with those of one code together. */
function kindsOf(checks: Schemas["Check"][]): [string, Finding[]][] {
  const kinds = new Map<string, Finding[]>();
  for (const wanted of ["failed", "warning"]) {
    for (const { problem, ...check } of checks) {
      if (check.outcome !== wanted || !problem) continue;
      const kind = `${wanted} ${problem.code}`;
      const findings = kinds.get(kind) ?? [];
      findings.push({ ...check, problem });
      kinds.set(kind, findings);
    }
  }
  return [...kinds];
}

/** Where a kind repeats, its first finding stands for the rest until they are asked for. */
function Kind({ findings }: { findings: Finding[] }) {
  const [isOpen, setOpen] = useState(false);
  const repeats = findings.length > 3;
  return (
    <Stack gap={2}>
      {(repeats && !isOpen ? findings.slice(0, 1) : findings).map(
        ({ subject, name, outcome, problem }) => (
          <Stack key={`${subject} ${name} ${problem.summary}`} gap={1}>
            <h3>
              {subject}: {name}
            </h3>
            <ProblemCard problem={problem} tone={outcome === "failed" ? "danger" : "warning"} />
          </Stack>
        ),
      )}
      {repeats && (
        <div>
          <Button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Hide" : "Show"} {count(findings.length - 1)} more like it
          </Button>
        </div>
      )}
    </Stack>
  );
}

export function ChecksDialog({ pipeline, onClose }: { pipeline: string; onClose: () => void }) {
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ["checks", pipeline],
    queryFn: ({ signal }) =>
      call(
        api.POST("/pipelines/{pipeline}/check", {
          params: { path: { pipeline } },
          body: {},
          signal,
        }),
      ),
    gcTime: 0,
  });
  const checks = data?.checks ?? [];
  const passed = checks.filter(({ outcome }) => outcome === "passed").length;
  const failed = checks.filter(({ outcome }) => outcome === "failed").length;
  const again = (
    <Button busy={isFetching} onClick={() => refetch()}>
      Check again
    </Button>
  );
  return (
    <Dialog wide title={`Checks of ${pipeline}`} actions={again} onClose={onClose}>
      <Failure error={error} />
      {!data && !error && <Spinner label="Checking the source, the targets and each entity" />}
      {data && (
        <Notice tone={data.ok ? "good" : "info"}>
          {passed} of {plural(checks.length, "check")} passed.
          {failed > 0 && ` ${count(failed)} failed.`}
        </Notice>
      )}
      {kindsOf(checks).map(([kind, findings]) => (
        <Kind key={kind} findings={findings} />
      ))}
    </Dialog>
  );
}
