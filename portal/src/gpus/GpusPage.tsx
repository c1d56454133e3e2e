import { PageHead } from "../ui/Panel";

export const GpusPage = () => <PageHead title="GPUs" />;
