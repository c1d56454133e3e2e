gpuherd_folder(USES api formats gpu keeper LINKS CLI11::CLI11 static::ncurses)
