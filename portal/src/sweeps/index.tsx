import { PageHead } from "../ui/Panel";

export const SweepList = () => <PageHead title="Sweeps" />;
export const SweepPage = ({ id }: { id: string }) => <PageHead title={id} />;
