import { createRoot } from "react-dom/client";
import { Button, Code, Dialog, Notice, Prose } from "../kit";
import { sentenceCase } from "../lib/format";

/** One thing that stays, with the statement that removes it set apart to be copied. */
function Leftover({ line }: { line: string }) {
  const [, words = line, statement] = line.match(/^(.*?(?:[Rr]un|with it):) (.*)$/s) ?? [];
  return (
    <>
      <p>
        <Prose>{sentenceCase(words.charAt(0)) + words.slice(1)}</Prose>
      </p>
      {statement && <Code label="statement">{statement}</Code>}
    </>
  );
}

/** The dialog has a root of its own, since the pipeline's page goes as soon as it is deleted. */
export function showLeftovers(pipeline: string, left: string[]): void {
  const holder = document.body.appendChild(document.createElement("div"));
  const root = createRoot(holder);
  function close() {
    root.unmount();
    holder.remove();
  }
  root.render(
    <Dialog
      wide
      title={`${pipeline} was deleted, but left something behind`}
      actions={<Button onClick={close}>Done</Button>}
      onClose={close}
    >
      <Notice tone="warning">Remove these by hand. The hub's log lists them too.</Notice>
      {left.map((line) => (
        <Leftover key={line} line={line} />
      ))}
    </Dialog>,
  );
}
