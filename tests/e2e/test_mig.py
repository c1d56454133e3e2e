"""MIG instances as devices, on the simulated driver."""

from cards import CONTEXT, foreign, gpus, occupy, program, refusal, until_card, uuid_of, why_waiting
from harness import GIB, HOLD, kill, wait_until

SHOW_CARD = program("print(os.environ['CUDA_VISIBLE_DEVICES'], hold.Card(0).uuid)")


def instance_uuid(card, number):
    return f"MIG-{card:x}{number:x}a7ed51-0000-4000-8000-{card:011x}{number:x}"


def split(herd, layout, *other_cards):
    """Card 0 has 40G, in the instances of `layout`."""
    herd.cards("40G", *other_cards)
    herd.sim("set", 0, f"instances={layout}")


def hold(herd, gate, size, *options):
    job = herd.submit(*options, "--", *HOLD, size, "--until", gate.path)
    herd.until_logged(job, "MIG-")
    return herd.show(job)


def labels(herd):
    return [card["label"] for card in gpus(herd)]


def test_each_instance_is_a_device_and_whole_cards_keep_their_indices(herd):
    split(herd, "20G,-,10G", "24G")
    assert [
        (
            card["label"],
            card["index"],
            card["uuid"],
            card["parent_uuid"],
            card["total_bytes"],
            card["utilization"],
        )
        for card in gpus(herd)
    ] == [
        ("0:0", 0, instance_uuid(0, 0), uuid_of(0), 20 * GIB, None),
        ("0:2", 0, instance_uuid(0, 2), uuid_of(0), 10 * GIB, None),
        ("1", 1, uuid_of(1), None, 24 * GIB, 0),
    ]

    gate = herd.gate()
    jobs = [hold(herd, gate, "1G", "--gpu-ids", 0) for _ in range(2)]
    assert [(job["gpus"], job["gpu_labels"]) for job in jobs] == [([0], ["0:0"]), ([0], ["0:2"])]
    assert until_card(herd, 1, used_bytes=GIB + CONTEXT)["processes"][0]["job"] == jobs[1]["id"]
    third = herd.submit("--gpu-ids", uuid_of(0), "--", "true")
    assert "GPUs 0:0 and 0:2 are held by jobs 1 and 2" in why_waiting(herd, third)
    for command in (["gpus"], ["ls"], ["show", 2]):
        assert "0:2" in herd(*command).stdout.split()
    gate.open()
    herd("wait", 1, 2, third)


def test_beside_a_split_card_every_job_is_told_its_device_by_uuid(herd):
    split(herd, "20G,10G", "24G")
    part = instance_uuid(0, 1)
    for name, uuid in [("0:1", part), (part[:8], part), (1, uuid_of(1))]:
        assert herd("run", "--gpu-ids", name, "--", *SHOW_CARD).stdout.split() == [uuid, uuid]
    assert herd("run", "--", *SHOW_CARD, env={"CUDA_VISIBLE_DEVICES": part}).stdout.split() == [part, part]
    assert f"CUDA_VISIBLE_DEVICES={part}" in herd("replay", "--print", 1).stdout
    assert "there is no GPU 0:5" in refusal(herd, "--gpu-ids", "0:5")
    assert "matches several" in refusal(herd, "--gpu-ids", "MIG-0")
    assert "is not a GPU" in refusal(herd, "--gpu-ids", "0:")


def test_a_job_with_several_gpus_gets_only_whole_cards(herd):
    split(herd, "20G,20G", "8G", "8G")
    assert occupy(herd, herd.gate(), "--gpus", 2)["gpu_labels"] == ["1", "2"]
    assert "2 whole cards and 2 MIG instances" in refusal(herd, "--gpus", 3)
    for ids in ("0", "0:0,0:1", "0:0,1"):
        assert "a process can use only one instance" in refusal(herd, "--gpus", 2, "--gpu-ids", ids)


def test_a_job_that_outgrows_an_instance_moves_to_a_larger_and_is_too_big_only_there(herd):
    split(herd, "20G,5G")
    gate = herd.gate()
    occupy(herd, gate)
    job = herd.submit("--", *HOLD, "8G")
    wait_until(lambda: [attempt["verdict"] for attempt in herd.show(job)["attempts"]] == ["crowded-out"])
    assert "GPU 0:1 has 5 GiB, in which it ran out of memory" in why_waiting(herd, job)
    gate.open()
    assert [attempt["gpu_labels"] for attempt in herd.until(job, "succeeded")["attempts"]] == [
        ["0:1"],
        ["0:0"],
    ]
    assert herd.until(herd.submit("--", *HOLD, "30G"), "failed")["verdict"] == "too-big"


def test_a_sweep_finishes_on_instances_and_learns_its_trials_size(herd):
    split(herd, "10G,10G")
    trial = program("card = hold.Card(0); card.allocate(1 << 30); card.work(0.2); print('loss=1')")
    herd("sweep", "-p", "x=1,2,3,4,5,6", "--method", "grid", "--metric", "loss:min", "--", *trial)
    trials = [herd.show(job) for job in range(1, 7)]
    assert {(job["state"], len(job["attempts"]), len(job["findings"])) for job in trials} == {
        ("succeeded", 1, 0)
    }
    assert {label for job in trials for label in job["gpu_labels"]} == {"0:0", "0:1"}
    assert trials[-1]["reserved_vram_bytes"] < 10 * GIB


def test_the_cap_holds_a_job_to_its_share_of_an_instance(herd):
    split(herd, "20G,10G")
    job = herd.until(herd.submit("--vram", "2G", "--", *HOLD, "3G"), "failed")
    assert job["verdict"] == "over-cap" and "on GPU 0:1" in job["message"]


def test_the_fence_says_that_it_cannot_hide_instances_and_still_serves_whole_cards(herd):
    split(herd, "20G,10G", "24G")
    on_instance, on_card = (
        herd.until(herd.submit("--fence", "--gpu-ids", name, "--", *SHOW_CARD), "succeeded")
        for name in ("0:1", 1)
    )
    assert "without --fence" in on_instance["notes"][0] and "MIG" in on_instance["notes"][0]
    assert herd.logs(on_instance["id"]).split() == [instance_uuid(0, 1)] * 2
    assert not any("MIG" in note for note in on_card["notes"])
    assert herd.logs(on_card["id"]).split()[1] == uuid_of(1)


def test_with_no_utilisation_no_job_is_called_idle_but_a_stray_is_found(herd):
    herd.env["GPUHERD_IDLE_AFTER"] = "200ms"
    split(herd, "20G,10G", "24G")
    gate = herd.gate()
    stray = ["env", f"CUDA_VISIBLE_DEVICES={instance_uuid(0, 1)}", *HOLD, "--until", gate.path]
    resting = hold(herd, gate, "1G", "--gpu-ids", "0:0")["id"]
    # This one comes later, and so is found idle only once the first would have been.
    witness = herd.submit("--gpu-ids", 1, "--", *HOLD, "1G", "--until", gate.path)
    wait_until(lambda: "idle" in [finding["kind"] for finding in herd.show(witness)["findings"]])
    assert "idle" not in [finding["kind"] for finding in herd.show(resting)["findings"]]

    job = herd.submit("--gpus", 0, "--", *stray)
    [finding] = wait_until(lambda: herd.show(job)["findings"])
    assert (finding["kind"], finding["gpu"], finding["gpu_label"]) == ("stray", 0, "0:1")


def test_compute_instances_that_share_memory_are_promised_once(herd):
    split(herd, "20Gx2")
    foreign(herd, "0:1", "memory=4G")
    first, second = gpus(herd)
    assert (first["free_bytes"], len(first["processes"])) == (16 * GIB, 1)
    assert second["state"] == "unusable" and "shares its memory with GPU 0:0" in second["message"]
    occupy(herd, herd.gate(), "--vram", "12G")
    assert "GPU 0:0 has 4 GiB free" in why_waiting(herd, herd.submit("--vram", "12G", "--", "true"))


def test_a_fault_of_the_card_takes_out_all_its_instances_until_it_recovers(herd):
    split(herd, "20G,10G")
    victim = hold(herd, herd.gate(), "1G")["id"]
    herd.sim("set", 0, "lost=yes")
    assert herd.until(victim, "failed")["verdict"] == "gpu-fault"
    assert [(card["label"], card["state"]) for card in gpus(herd)] == [("0:0", "failed"), ("0:1", "failed")]
    job = herd.submit("--gpu-ids", "0:1", "--", "true")
    assert "GPU 0:1 is out of service: GPU is lost" in why_waiting(herd, job)
    herd.sim("set", 0, "lost=no")
    herd.until(job, "succeeded")

    herd.sim("set", 0, "xid=79")
    assert ["Xid 79" in card["message"] for card in gpus(herd)] == [True, True]


def test_instances_come_and_go_while_the_daemon_runs(herd):
    herd.cards("40G")
    assert labels(herd) == ["0"]
    herd.sim("set", 0, "instances=10G")
    gate = herd.gate()
    early = herd.submit("--", *HOLD, "--after", gate.path)
    herd.until(early, "running")
    late = herd.submit("--gpu-ids", 0, "--", *SHOW_CARD)
    assert "GPU 0:0 is held" in why_waiting(herd, late)

    herd.sim("set", 0, "instances=-,20G")
    assert herd.until(late, "succeeded")["gpu_labels"] == ["0:1"]
    gate.open()
    ended = herd.until(early, "failed")
    assert ended["verdict"] == "gpu-fault" and "GPU 0:0: that MIG instance was destroyed" in ended["message"]
    herd.sim("set", 0, "mig=no")
    assert herd("run", "--", *SHOW_CARD).stdout.split() == ["0", uuid_of(0)]


def test_queues_and_drains_take_an_instance_or_its_whole_card(herd):
    split(herd, "20G,10G")
    herd("queue", "add", "small", "--gpu-ids", "0:1")
    assert herd("run", "--queue", "small", "--", *SHOW_CARD).stdout.split()[0] == instance_uuid(0, 1)
    herd("drain", "0:0")
    assert [card["drained"] for card in gpus(herd)] == [True, False]
    herd("drain", 0)
    herd.sim("set", 0, "instances=10G,10G,10G")
    assert [card["drained"] for card in gpus(herd)] == [True] * 3
    assert "drained as a whole" in herd("undrain", "0:0", status=2).stderr
    herd("undrain", 0)
    assert [card["drained"] for card in gpus(herd)] == [False] * 3


def test_a_new_daemon_knows_which_instance_an_adopted_job_has(herd):
    split(herd, "20G,10G")
    gate = herd.gate()
    job = hold(herd, gate, "1G", "--gpu-ids", "0:1")["id"]
    kill(herd.daemon_pid())
    assert [card["jobs"] for card in gpus(herd)] == [[], [job]]
    gate.open()
    assert herd.until(job, "succeeded")["gpu_labels"] == ["0:1"]


def test_instances_are_not_counted_as_cards_in_messages(herd):
    split(herd, "20G,10G,10G", "24G", "24G")
    assert "this machine has 3 GPUs" in refusal(herd, "--gpu-ids", 3)
    assert "Ask for fewer with --gpus" in refusal(herd, "--gpus", 3)
    driver = next(check for check in herd.json("doctor") if check["name"] == "driver")
    assert driver["message"].endswith("lists 3 GPUs, with 3 MIG instances.")
