import { useEffect } from "react";
import { useBlocker } from "react-router-dom";
import { Button, Dialog } from "../kit";

interface Props {
  /** The form comes back whole after a reload, so that need not ask. See `useKept`. */
  isKept?: boolean;
  children: string;
}

/**
 * While it is rendered, a link, the browser's Back, a reload or closing the tab asks first. A save
 * leaves by `replace`.
 */
export function LeaveGuard({ isKept, children }: Props) {
  useEffect(() => {
    if (isKept) return;
    const ask = (event: BeforeUnloadEvent) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [isKept]);
  const blocker = useBlocker(
    ({ historyAction, currentLocation, nextLocation }) =>
      historyAction !== "REPLACE" && currentLocation.pathname !== nextLocation.pathname,
  );
  if (blocker.state !== "blocked") return null;
  const actions = (
    <>
      <Button onClick={blocker.reset}>Stay</Button>
      <Button variant="danger" onClick={blocker.proceed}>
        Leave
      </Button>
    </>
  );
  return (
    <Dialog title="Leave without saving?" onClose={blocker.reset} actions={actions}>
      <p>{children}</p>
    </Dialog>
  );
}
