import { PageHead } from "../ui/Panel";

export const JobsPage = () => <PageHead title="Jobs" />;
