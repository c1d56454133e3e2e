gpuherd_folder(USES api formats gpu keeper nni LINKS CLI11::CLI11 static::ncurses)
