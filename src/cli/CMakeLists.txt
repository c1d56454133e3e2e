gpuherd_folder(USES api code formats gpu keeper nni LINKS CLI11::CLI11 static::ncurses)
