gpuherd_folder(USES api code formats gpu keeper nni slurm LINKS CLI11::CLI11 static::ncurses)
