"""Git checkouts for tests, with no settings but their own."""


def git(herd, folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.org", "protocol.file.allow=always"]
    flags = [word for setting in settings for word in ("-c", setting)]
    return herd.execute(["git", *flags, *arguments], cwd=folder).stdout.strip()


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(herd, folder, files):
    put(folder, files)
    git(herd, folder, "add", "--all")
    git(herd, folder, "commit", "--quiet", "--message", "Change")
    return git(herd, folder, "rev-parse", "HEAD")


def make_checkout(herd, files, name="project"):
    """A new repository, with `files` committed."""
    folder = herd.work / name
    folder.mkdir()
    git(herd, folder, "init", "--quiet", "--initial-branch", "main")
    commit(herd, folder, files)
    return folder
