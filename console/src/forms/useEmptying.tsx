import { useState } from "react";
import { ApiError, type Problem, problemsOf } from "../api/client";
import { Button, Checkbox, Dialog, ProblemCard } from "../kit";

interface Question {
  problem: Problem;
  answer: (isConfirmed: boolean) => void;
}

function EmptyingDialog({ problem, answer }: Question) {
  const [isAcknowledged, acknowledge] = useState(false);
  const actions = (
    <>
      <Button onClick={() => answer(false)}>Cancel</Button>
      <Button variant="danger" disabled={!isAcknowledged} onClick={() => answer(true)}>
        Allow emptying
      </Button>
    </>
  );
  return (
    <Dialog
      wide
      title="Let Rowtide empty these tables?"
      onClose={() => answer(false)}
      {...{ actions }}
    >
      <ProblemCard problem={{ ...problem, fix: "" }} />
      <Checkbox
        label="I understand that the deleted rows cannot be brought back"
        checked={isAcknowledged}
        onChange={({ target }) => acknowledge(target.checked)}
      />
    </Dialog>
  );
}

/**
 * For a request that the hub may refuse because it would empty target tables, at once or by a
 * schedule. `confirming` then asks the user, and sends it again with `confirm_empty`. The caller
 * renders `emptyingDialog`, outside any form.
 */
export function useEmptying() {
  const [question, setQuestion] = useState<Question>();
  async function confirming<Reply>(send: (confirm_empty: boolean) => Promise<Reply>) {
    try {
      return await send(false);
    } catch (error) {
      const problem = problemsOf(error).find(({ code }) => code === "entity.emptying_unconfirmed");
      if (!problem) throw error;
      const isConfirmed = await new Promise<boolean>((answer) => setQuestion({ problem, answer }));
      setQuestion(undefined);
      if (isConfirmed) return send(true);
      const fix =
        "Nothing was changed. To keep the rows, first let any schedule that empties them merge, " +
        "or name its tables, under Schedules.";
      throw new ApiError(409, [{ ...problem, fix }]);
    }
  }
  return { confirming, emptyingDialog: question && <EmptyingDialog {...question} /> };
}
