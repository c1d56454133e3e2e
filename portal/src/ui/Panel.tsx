// The frames that pages are made of.

import "./Panel.css";

import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface PageHeadProps {
  title: ComponentChildren;
  /** The page above this one. */
  parent?: { label: string; href: string };
  /** Beside the title. */
  badge?: ComponentChildren;
  /** Under it. */
  detail?: ComponentChildren;
  /** Buttons. */
  children?: ComponentChildren;
}

export function PageHead({ title, parent, badge, detail, children }: PageHeadProps) {
  return (
    <header class="page-head">
      <div class="page-title">
        <div class="row">
          {parent && (
            <a class="parent" href={parent.href}>
              {parent.label}
            </a>
          )}
          <h1 class="wrap">{title}</h1>
          {badge}
        </div>
        {detail && <div class="muted wrap">{detail}</div>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}

interface PanelProps {
  title: ComponentChildren;
  /** Quiet text after the title. */
  note?: ComponentChildren;
  /** Controls at the right of the title. */
  tools?: ComponentChildren;
  /** Without padding, for a table or a list. */
  flush?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** A region, named by its title. */
export function Panel({ title, note, tools, flush, class: extra = "", children }: PanelProps) {
  const id = useId();
  return (
    <section class={`panel ${extra}`} aria-labelledby={id}>
      <header>
        <h2 id={id} class="wrap">
          {title}
        </h2>
        {note && <span class="note muted wrap">{note}</span>}
        {tools && <div class="tools row">{tools}</div>}
      </header>
      <div class={flush ? "panel-body flush" : "panel-body"}>{children}</div>
    </section>
  );
}

/** A strip of `Stat`s. */
export const Stats = ({ children }: { children: ComponentChildren }) => <dl class="stats">{children}</dl>;

interface StatProps {
  label: ComponentChildren;
  /** Under the value. */
  note?: ComponentChildren;
  children: ComponentChildren;
}

export function Stat({ label, note, children }: StatProps) {
  return (
    <div class="stat">
      <dt class="clip">{label}</dt>
      <dd class="value clip">{children}</dd>
      {note && <dd class="small muted wrap">{note}</dd>}
    </div>
  );
}

/** Names and their values. Those with no value are left out. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([name, value]) => (
          <div key={name}>
            <dt class="muted wrap">{name}</dt>
            <dd class="wrap">{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface EmptyProps {
  title: string;
  /** What to type to fill it. */
  command?: string;
  children?: ComponentChildren;
}

export function Empty({ title, command, children }: EmptyProps) {
  return (
    <div class="empty">
      <strong class="wrap">{title}</strong>
      {children && <p class="muted wrap">{children}</p>}
      {command && <code class="command wrap">{command}</code>}
    </div>
  );
}

/** A sentence that must not be missed. */
export function Notice({ tone, children }: { tone: "info" | "warn" | "bad"; children: ComponentChildren }) {
  return (
    <div class="notice wrap" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}
