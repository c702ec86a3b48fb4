# %% Run what is missing. For someone else's bundle, give `load_bundle` its path or URL.
import matplotlib.pyplot as plt

import evostudy

bundle = evostudy.load_bundle(evostudy.run_study("study.yaml").bundle)
print(bundle.table("summary").select(["arm", "median", "median_low", "median_high"]).to_pylist())

# %% Every run's own curve, where the report shows their median.
figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
for colour, arm in zip(("#0072B2", "#D55E00"), bundle.record.arms, strict=True):
    for seed in bundle.record.seeds:
        log = bundle.run(arm, "rosenbrock", seed).table("convergence")
        (line,) = axes.step(log["evaluations"], log["best_quality"], where="post", color=colour)
    line.set_label(arm)
axes.set(xlabel="Evaluations", ylabel="Best value", yscale="log")
axes.legend()
figure.savefig("every_run.pdf")
