import { PageHead } from "../ui/Panel";

export const JobPage = ({ id }: { id: number }) => <PageHead title={id} />;
