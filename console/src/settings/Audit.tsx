import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { api, call } from "../api/client";
import { olderPages, pageSize } from "../api/paging";
import { Badge, Card, EmptyState, Loaded, SearchBox, ShowOlder, Table, Time } from "../kit";
import { sentenceCase } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import css from "./Settings.module.css";

export default function Audit() {
  const [search, setSearch] = useUrlState("search");
  const query = useInfiniteQuery({
    ...olderPages,
    queryKey: ["audit", search],
    placeholderData: keepPreviousData,
    queryFn: async ({ pageParam: before, signal }) =>
      (
        await call(
          api.GET("/audit", { params: { query: { before, limit: pageSize, search } }, signal }),
        )
      ).entries,
    select: ({ pages }) => pages.flat(),
  });
  return (
    <Card
      flush
      title="Audit log"
      description="Every change, query, sign-in and wrong password, the newest first."
      actions={<SearchBox label="Search the audit log" value={search} onChange={setSearch} />}
    >
      <Loaded query={query}>
        {(entries) =>
          entries.length === 0 ? (
            <EmptyState icon={SearchX} title="No entry has all of these words" />
          ) : (
            <Table label="Audit log">
              <thead>
                <tr>
                  <th>Time</th>
                  <th>User</th>
                  <th>Action</th>
                  <th>Subject</th>
                  <th>Address</th>
                </tr>
              </thead>
              <tbody>
                {entries.map(({ id, time, user, token, action, subject, detail, address }) => (
                  <tr key={id}>
                    <td className={`muted ${css.nowrap}`}>
                      <Time>{time}</Time>
                    </td>
                    <td className={css.nowrap}>
                      {user}{" "}
                      {token && (
                        <span title={token}>
                          <Badge>Token</Badge>
                        </span>
                      )}
                    </td>
                    <td className={css.nowrap}>
                      {action === "failed_sign_in" ? (
                        <Badge tone="warning">Wrong password</Badge>
                      ) : (
                        sentenceCase(action)
                      )}
                    </td>
                    <td className={css.wraps}>
                      {subject} <span className="muted">{detail}</span>
                    </td>
                    <td className="mono muted">{address}</td>
                  </tr>
                ))}
              </tbody>
            </Table>
          )
        }
      </Loaded>
      <ShowOlder query={query} />
    </Card>
  );
}
