//! The errors of algorithm H and its variants. `cargo xtask linear-metric` is the way in.

use anyhow::Result;
use etalon_benches::data::Library;
use etalon_benches::workloads::linear_metric::{SETS, tables};
use etalon_core::{Labels, Table};
use etalon_linear_metric::{Cut, Etalons, Goal, Pipeline, Reducer, Rule, Strength, TableModel};

type Set = [(Table, Labels); 2];

fn main() -> Result<()> {
    let library = Library::new(Vec::new());
    let sets = SETS.iter().map(|name| tables(&library, name)).collect::<Result<Vec<_>>>()?;
    println!("| | {} |\n|{}", SETS.join(" | "), "---|".repeat(SETS.len() + 1));
    let print = |title: &str, cell: &dyn Fn(&Set) -> Result<String>| -> Result<()> {
        println!(
            "| {title} | {} |",
            sets.iter().map(cell).collect::<Result<Vec<_>>>()?.join(" | ")
        );
        Ok(())
    };
    let (plain, centred) = (Pipeline::new(), Pipeline::new().rule(Rule::Centred));

    print("training / test rows", &|[train, test]| {
        Ok(format!("{} / {}", train.1.n_rows(), test.1.n_rows()))
    })?;
    print("plain: training errors", &|[train, _]| {
        Ok(errors(&plain.fit(&train.0, &train.1)?, train)?.to_string())
    })?;
    for (title, pipeline) in [
        ("plain", plain.clone()),
        ("plain, median cuts", plain.clone().cut(Cut::Median)),
        ("plain, mean cuts", plain.clone().cut(Cut::Mean)),
        ("centred", centred.clone()),
    ] {
        print(&format!("{title}: test errors"), &|[train, test]| {
            Ok(errors(&pipeline.fit(&train.0, &train.1)?, test)?.to_string())
        })?;
    }
    print("the rule chosen on folds (test errors)", &|[train, test]| {
        let (rule, _) = plain.best_rule(&train.0, &train.1, None)?;
        let model = Pipeline::new().rule(rule).fit(&train.0, &train.1)?;
        Ok(format!("{rule:?} ({})", errors(&model, test)?).to_lowercase())
    })?;
    for (title, strength) in [("weak", Strength::Weak), ("strong", Strength::Strong)] {
        print(&format!("form {title}: rows dropped (test errors)"), &|[train, test]| {
            let model = plain.clone().form(strength).fit(&train.0, &train.1)?;
            let kept: u64 = model.classifier().counts().iter().sum();
            Ok(format!("{} ({})", train.1.n_rows() as u64 - kept, errors(&model, test)?))
        })?;
    }
    for (rule, pipeline) in [("plain", &plain), ("centred", &centred)] {
        for (name, goal) in
            [("keep", Goal::Keep), ("lose 2%", Goal::Lose(0.02)), ("match", Goal::Match)]
        {
            let reducer = Reducer::new().goal(goal);
            let greedy = pipeline.clone().reduce(reducer.work(0));
            print(&format!("{rule}, {name}, greedy: features (test errors)"), &|[train, test]| {
                let model = greedy.fit(&train.0, &train.1)?;
                Ok(format!("{} ({})", model.binariser().n_features(), errors(&model, test)?))
            })?;
            print(&format!("{rule}, {name}, search: bound, features (test errors)"), &|set| {
                searched(pipeline, reducer, set)
            })?;
        }
    }
    Ok(())
}

/// Undecided rows count as errors.
fn errors(model: &TableModel, (table, labels): &(Table, Labels)) -> Result<usize> {
    Ok(wrong(&model.decide(table)?, labels))
}

fn wrong(decisions: &[Option<usize>], labels: &Labels) -> usize {
    decisions.iter().zip(labels.ids()).filter(|(found, id)| **found != Some(**id)).count()
}

fn searched(pipeline: &Pipeline, reducer: Reducer, [train, test]: &Set) -> Result<String> {
    let whole = pipeline.fit(&train.0, &train.1)?;
    let rows = whole.binariser().transform(&train.0)?;
    let rule = whole.classifier().rule();
    let found = reducer.reduce(&Etalons::new(&rows, &train.1, rule)?)?;
    let queries = whole.binariser().transform(&test.0)?.select_features(&found.features)?;
    let decisions = whole.classifier().select_features(&found.features)?.decide(&queries)?;
    Ok(format!("{}, {} ({})", found.lower_bound, found.features.len(), wrong(&decisions, &test.1)))
}
