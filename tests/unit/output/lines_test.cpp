#include <string>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "output/frames.hpp"
#include "output/support.hpp"

namespace gpuherd::output {
namespace {

using testing::EndsWith;
using testing::StartsWith;

TEST(Tools, PlainPairsTakeTheirStepFromTheLine) {
  EXPECT_EQ(reports("epoch=7 dev_acc=0.64\n"), "dev_acc=0.64 @7");
}

TEST(Prose, HidesNoFieldWhereverThatStands) {
  for (int before = 0; before < 40; ++before) {
    for (int after = 0; after < 20; ++after) {
      const auto line = [&](const char* field) {
        return strfmt("{}{}{}\n", repeated(";", before), field, repeated(";", after));
      };
      SCOPED_TRACE(line("…"));
      EXPECT_EQ(reports(line("a=1")), "a=1");
      EXPECT_EQ(reports(line("{'a':1}")), "a=1");
      EXPECT_EQ(reports(line("val acc 1"), "val/acc"), "val/acc=1");
      for (const char* step : {"EPOCH 1/2", "step 1/2", "global_step 1/2", "Iter 1/2", "iteration 1/2"})
        EXPECT_EQ(progress(line(step)), progress(strfmt("{}\n", step)));
    }
  }
  EXPECT_NE(progress("step 1/2\n"), "none");
}

TEST(Tools, HuggingFacePrintsDictionaries) {
  const char* line = "{'eval_wer': 0.318, 'epoch': 5.0}\n";
  EXPECT_EQ(reports(line), "eval_wer=0.318 @5");
  EXPECT_EQ(reports(line, "eval/wer"), "eval/wer=0.318 @5");
}

TEST(Tools, NewerHuggingFaceQuotesItsNumbers) {
  EXPECT_EQ(reports("{'loss': '2.06', 'grad_norm': '3.5e-05', 'epoch': '0.25'}\n"),
            "loss=2.06 grad_norm=3.5e-05 @0.25");
}

TEST(Tools, HuggingFaceSummaryHasADurationThatIsNoNumber) {
  EXPECT_EQ(reports("***** eval metrics *****\n  eval_recall  =     0.7702\n  eval_runtime = 0:02:13.58\n"),
            "eval_recall=0.7702");
}

TEST(Tools, TqdmIsProgressAndNoReport) {
  const char* frame = "\r 65%|██████▌   | 520/800 [00:13<00:07, 39.2it/s]";
  EXPECT_EQ(progress(frame), "520/800");
  EXPECT_EQ(reports(frame), "");
}

TEST(Tools, LightningReportsEachEpochFromItsLastFrame) {
  const auto frame = [](int epoch, int done, double f1) {
    return strfmt("\rEpoch {}: {:3}%|██ | {}/20 [00:02<00:05, 8.1it/s, v_num=12, dev/f1={}]", epoch, done * 5,
                  done, f1);
  };
  const std::string validation =
      "\n\rValidation: |    | 0/? [00:00<?, ?it/s]\x1b[A"
      "\n\rValidation DataLoader 0: 100%|████| 4/4 [00:00<00:00, 51.0it/s]\x1b[A"
      "\n\r                              \x1b[A";
  const std::string output = frame(0, 10, 0.1) + frame(0, 20, 0.1) + validation + frame(0, 20, 0.61) +
                             frame(1, 0, 0.61) + frame(1, 20, 0.61) + validation + frame(1, 20, 0.74) + "\n";
  EXPECT_EQ(reports(output, "dev_f1"), "dev_f1=0.61 @0; dev_f1=0.74 @1");
}

TEST(Tools, LightningWithRichLeavesNoReportInALog) {
  EXPECT_EQ(reports("Epoch 9/9  ━━━━━━━━━━ 20/20 0:00:02 • 0:00:00 8.10it/s v_num: 3.000\n", "dev/f1"), "");
}

TEST(Tools, HydraWrapsItsResultInAngleBrackets) {
  EXPECT_EQ(reports("[2031-02-03 08:15:42,117][main][INFO] - Best score: <dev/f1_best=0.8126>\n"),
            "dev/f1_best=0.8126");
}

TEST(Tools, KerasReportsFromTheFrameThatEndsTheLine) {
  const char* output =
      "Epoch 2/5\n"
      "\r\x1b[1m31/64\x1b[0m \x1b[32m━━━\x1b[0m \x1b[1m1s\x1b[0m 9ms/step - mae: 0.7100 - val_mae: "
      "9.0\b\b\b\b"
      "\r\x1b[1m64/64\x1b[0m \x1b[32m━━━\x1b[0m \x1b[1m3s\x1b[0m 9ms/step - mae: 0.3300 - val_mae: "
      "8.5000e-04\n";
  EXPECT_EQ(reports(output, "val_mae"), "val_mae=0.00085");
  EXPECT_EQ(reports(output, "mae"), "mae=0.33");
  EXPECT_EQ(progress(output), "64/64");
}

TEST(Tools, KerasCheckpointsAreNotReports) {
  EXPECT_EQ(reports("Epoch 11: val_mae improved from 0.39 to 0.33, saving model to m.keras\n", "val_mae"),
            "");
}

TEST(Tools, NanoGptNamesItsLossWithASpace) {
  EXPECT_EQ(reports("step 2250: train loss 0.9814, val loss 1.4702\n", "val loss"), "val loss=1.4702 @2250");
}

TEST(Tools, NanoGptIterationsAreProgress) {
  const char* line = "iter 2260: loss 1.0277, time 18.93ms\n";
  EXPECT_EQ(reports(line, "val loss"), "");
  EXPECT_EQ(progress(line, "val loss"), "2260/?");
}

TEST(Tools, TheMnistExampleGivesAFraction) {
  EXPECT_EQ(reports("Test set: Average loss: 0.0733, Accuracy: 4885/5000 (98%)\n", "Accuracy"),
            "Accuracy=0.977");
}

TEST(Tools, MarianSpacesItsColons) {
  EXPECT_EQ(reports("[valid] Ep. 6 : Up. 42000 : chrf : 51.7 : stalled 4 times (last best: 52.2)\n", "chrf"),
            "chrf=51.7");
}

TEST(Tools, RllibStartsWithYamlsNan) {
  EXPECT_EQ(reports("  episode_return_mean: .nan\n  episode_return_mean: -183.5\n", "episode_return_mean"),
            "episode_return_mean=nan; episode_return_mean=-183.5");
}

TEST(Tools, TimmNeedsARegexForItsMean) {
  const char* line = "Test: [ 78/78]  Acc@5: 87.500 ( 90.125)\n";
  EXPECT_EQ(reports(line, "Acc@5"), "Acc@5=87.5");
  EXPECT_EQ(reports(line, {.name = "Acc@5", .regex = R"(Acc@5: .*\(\s*([\d.]+)\))"}), "Acc@5=90.125");
}

TEST(Tools, AnUltralyticsTableNamesNothingOnItsRows) {
  EXPECT_EQ(reports("  Class  Images  mAP50\n    all     128  0.583\n", "mAP50"), "");
}

TEST(Tools, VllmAndRayPrefixesAreNotReports) {
  EXPECT_EQ(reports("(EngineCore pid=40213) INFO 03-04 10:00:01 [core.py:77] ready\n"), "");
  EXPECT_EQ(reports("(Worker pid=977, ip=10.0.0.4) reward=3.5\n"), "reward=3.5");
}

TEST(Pairs, KeepTheirWholeName) {
  EXPECT_EQ(reports("val/loss=1 test.loss=2 top-5=3 Acc@1=4 3d_iou=5 précision=6 损失=7"),
            "val/loss=1 test.loss=2 top-5=3 Acc@1=4 3d_iou=5 précision=6 损失=7");
}

TEST(Pairs, TakeAnySeparator) {
  EXPECT_EQ(reports("a=1,b=2;c=3|d = 4\te=5 (f=6) [g=7] mode=fast,h=8."), "a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8");
}

TEST(Pairs, ReadEverySpellingOfANumber) {
  EXPECT_EQ(reports("a=.25 b=-4.5e-05 c=2E0 d=+3 e=7. f=nan g=-inf h=Infinity i=NaN j=88.5% k=3/4 l=0.5±0.1"),
            "a=0.25 b=-4.5e-05 c=2 d=3 e=7 f=nan g=-inf h=inf i=nan j=88.5 k=0.75 l=0.5");
}

TEST(Pairs, UnwrapTensorsAndNumpyScalars) {
  EXPECT_EQ(reports("a=tensor(0.5, device='cuda:0', grad_fn=<MeanBackward0>) b=np.float32(0.25) c=[0.001] "
                    "d=array([2.], dtype=float32) e=tf.Tensor(3.0, shape=(), dtype=float32) f='4'"),
            "a=0.5 b=0.25 c=0.001 d=2 e=3 f=4");
}

TEST(Pairs, AreNotFoundInWhatOnlyLooksLikeThem) {
  for (const char* line : {
           "Namespace(lr=0.1, name='a)b', layers=[1, 2], seed=3)",
           "  (fc): Linear(in_features=512, out_features=10, bias=True)",
           "python train.py --lr=0.1 -j=4 --val_acc 0.9",
           "+ python train.py lr=0.1",
           "weight_decay=0.01,",
           "see https://example.org/runs?page=2&val_acc=0.9",
           "saved to ckpt/epoch=3-val_acc=0.45.ckpt and /runs/lr=0.1 and ./lr=0.2 and x/lr=0.3/model",
           "saved to epoch=3-step=500",
           "torch=2.4.1 numpy==2.1 date=2031-02-03 eta=1:30 took=21ms rate=3e-4x flags=0x1f level=info",
           "gpus=0,1 shape=torch.Size([3]) sizes=[1, 2] x=tensor([1., 2.]) span=range(4) ratio=1/0 big=1e999",
           "if a >= 3 or b != 4, 2 = 2",
           "ValueError: val_acc=1.5 is out of range",
           "train.py:8: UserWarning: num_workers=64 is too many\n  workers = 64",
           "val_acc_best: 0.9, best_val_acc 0.9, val_acc2",
       }) {
    EXPECT_EQ(reports(line, "val_acc"), "") << line;
  }
}

TEST(Pairs, AreNotReadFromATracebacksSource) {
  const char* traceback =
      "Traceback (most recent call last):\n"
      "  File \"train.py\", line 9, in <module>\n"
      "    score = 1 / 3\n"
      "[rank1]:   File \"train.py\", line 4, in fit\n"
      "[rank1]:     run(\n"
      "[rank1]:         lr=0.1, momentum=0.9\n"
      "KeyError: 'x'\n"
      "    score=0.5\n";
  EXPECT_EQ(reports(traceback), "score=0.5");
}

TEST(Dictionaries, MayFollowAPrefixAndNest) {
  EXPECT_EQ(reports(R"(12:00:01 INFO {"step": 40, "val": {"f1": 0.5, "by": {"cat": NaN}}, "lr": 1e-3} n=2)"),
            "val/f1=0.5 val/by/cat=nan lr=0.001 n=2 @40");
}

TEST(Dictionaries, SkipWhatIsNoNumber) {
  EXPECT_EQ(
      reports(R"({'msg': "it's x=1, }", 'ok': True, 'v': [1, {'a': 2}], 'c': {0: 1}, 'acc': tensor(0.5)})"),
      "acc=0.5");
  EXPECT_EQ(reports(R"({"a":1,"b":null,"c":"2"})"), "a=1 c=2");
}

TEST(Dictionaries, HaveOnlyPrintableNames) {
  EXPECT_EQ(reports("{\"\xff\": 1, \"\\u001b\": 2, \"\": 3, \"pr\\u00e9cision\": 4}"), "précision=4");
}

TEST(Dictionaries, HoldTheObjectiveAtAnyDepthButPreferItsFullName) {
  EXPECT_EQ(reports("{'metrics': {'f1': 0.5}}", "f1"), "metrics/f1=0.5 f1=0.5");
  EXPECT_EQ(reports("{'train': {'f1': 0.5}, 'f1': 0.25}", "f1"), "train/f1=0.5 f1=0.25");
  EXPECT_EQ(reports("{'eval': {'f1': 0.5}}", "eval_f1"), "eval_f1=0.5");
}

TEST(Objectives, AreFoundInLooserFormsThanOtherNames) {
  for (const char* line : {"f1: 0.5", "f1 0.5", "f1\t0.5 recall: 0.2", "  \"f1\": 0.5,", "f1=0.5,"}) {
    EXPECT_EQ(reports(line, "f1"), "f1=0.5") << line;
  }
  EXPECT_EQ(reports("f1: 0.5"), "");
  EXPECT_EQ(reports("mAP50(B): 0.5", "mAP50(B)"), "mAP50(B)=0.5");
  EXPECT_EQ(reports("MeanSquaredError: 0.5", "MeanSquaredError"), "MeanSquaredError=0.5");
}

TEST(Objectives, TakeTheFirstOfTheirPlainestMentions) {
  EXPECT_EQ(reports("acc: 0.5 (best acc: 0.75)", "acc"), "acc=0.5");
  EXPECT_EQ(reports("train acc 0.75, acc=0.5", "acc"), "acc=0.5");
}

TEST(Objectives, WithARegexAreReadByItAlone) {
  const Objective objective{.name = "loss", .regex = R"(valid.* loss=(\S+))"};
  EXPECT_EQ(
      reports("train loss=0.1 lr=2\nvalid epoch 3 \x1b[1mloss=0.4\x1b[0m\nvalid loss=soon\n", objective),
      "lr=2; loss=0.4 @3");
}

TEST(Objectives, WithABadRegexMatchNothing) {
  EXPECT_EQ(reports("loss 0.5 lr=2\n", {.name = "loss", .regex = "loss (("}), "lr=2");
  EXPECT_EQ(reports("loss 0.5 lr=2\n", {.name = "loss", .regex = "loss .*"}), "lr=2");
}

TEST(Steps, ComeFromTheEpochBeforeTheStep) {
  EXPECT_EQ(reports("step=900 epoch=3 a=1\nEpoch [ 4/10], a=2\nglobal_step=7 a=3\nepoch=nan a=4\n"),
            "a=1 @3; a=2 @4; a=3 @7; a=4");
}

TEST(Steps, MayHaveAnotherName) {
  EXPECT_EQ(reports("epoch=1 Up. 500 : bleu : 20\nepoch=2 bleu=21\n", {.name = "bleu", .step = "Up."}),
            "bleu=20 @500; bleu=21");
}

TEST(Steps, AloneAreProgress) {
  EXPECT_EQ(reports("Epoch 3/10\nstep=5\n{'epoch': 2}\n"), "");
  EXPECT_EQ(progress("Epoch 3/10\n"), "3/10");
  EXPECT_EQ(progress("step=1e300\n"), "none");
}

TEST(Lines, ReadTheSameThroughATerminal) {
  EXPECT_EQ(reports("a=1\r\nb=2\r\r\n\r\nc=3"), "a=1; b=2; c=3");
  EXPECT_EQ(progress("a=1\r\nb=2\r"), "none");
}

TEST(Lines, LoseTheirTerminalCodes) {
  EXPECT_EQ(reports("\x1b]0;x=9\a\x1b[33mloss\x1b(B\x1b[0m=\x1b[1;36m0\x1b[0m.\x1b[1;36m5\x1b[0m\n"),
            "loss=0.5");
  EXPECT_EQ(reports("a=0.9\b\b\b0.4\na=1\x1b[1G\x1b[Kb=2\n"), "a=0.4; b=2");
}

TEST(Lines, CountWithoutANewlineOnlyAtTheEnd) {
  Scanner scanner({});
  scanner.feed("loss=0.2");
  EXPECT_EQ(text_of(scanner.take_reports()), "");
  scanner.feed("5");
  scanner.finish();
  EXPECT_EQ(text_of(scanner.take_reports()), "loss=0.25");
  EXPECT_EQ(text_of(scanner.take_reports()), "");
}

TEST(Limits, AVeryLongLineIsReadAtBothEnds) {
  EXPECT_EQ(reports("a=1 " + repeated("word ", 40'000) + "b=2 " + repeated(".", 200'000) + "c=3\n"),
            "a=1 c=3");
}

TEST(Limits, ACutNeverMakesAWrongNumberOrName) {
  const std::string head = std::string(max_line_bytes / 2 - 4, ' ') + "a=12345 ";
  const std::string tail = " val_loss=7" + std::string(max_line_bytes / 2 - 6, ' ');
  EXPECT_EQ(reports(head + tail), "");
}

TEST(Limits, AReportHasRoomForTheObjectiveAmongTooManyValues) {
  std::string line;
  for (int index = 0; index < 500; ++index) line += strfmt("m{}=1 ", index);
  const Report report = scanned(line + "acc=0.5 z=1", {.name = "acc"}).take_reports().at(0);
  EXPECT_EQ(report.values.size(), max_report_values + 1);
  EXPECT_THAT(text_of(report.values), AllOf(StartsWith("m0=1 m1=1"), EndsWith(" acc=0.5")));
}

TEST(Limits, OverlongNamesAndDeepNestingAreSkipped) {
  EXPECT_EQ(reports(std::string(max_name_bytes + 1, 'x') + "=1 a=2"), "a=2");
  EXPECT_EQ(reports(repeated("{'a': ", 5000) + "1" + repeated("}", 5000) + " b=2"), "b=2");
}

}  // namespace
}  // namespace gpuherd::output
