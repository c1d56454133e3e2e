gpuherd_folder(APART parser.cpp top/terminal.cpp
               USES api code formats gpu keeper nni slurm LINKS CLI11::CLI11 static::ncurses)
