gpuherd_folder(USES api formats keeper LINKS CLI11::CLI11)
