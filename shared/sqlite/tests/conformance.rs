//! SQLite and DynamoDB, through its SDK, do the same for everything that the store's interface can ask.

use std::ops::Deref;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tempfile::TempDir;
use waypost_faults::{Emulator, Faults};
use waypost_sqlite::Sqlite;
use waypost_store::backend::{Action, AttributeChange, Backend, Obstacle, Range, Scan, Update};
use waypost_store::tables::BY_TEAM;
use waypost_store::{Condition, Item, Key, StoreError, Table, Value, Write};

struct Store(Box<dyn Backend>);

impl Deref for Store {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Store {
    async fn put_items(&self, table: Table, items: Vec<Item>) -> Result<(), StoreError> {
        self.load(table, items.into_iter().map(Action::Put).collect()).await
    }

    async fn whole_range(&self, mut range: Range) -> Result<Vec<Item>, StoreError> {
        let mut items = Vec::new();
        loop {
            let page = self.range(range.clone()).await?;
            items.extend(page.items);
            if page.last.is_none() {
                return Ok(items);
            }
            range = range.after(page.last);
        }
    }
}

fn both() -> ([Store; 2], TempDir) {
    let folder = TempDir::new().unwrap();
    let (sqlite, dynamodb) = (Sqlite::open(folder.path()).unwrap(), Emulator::default().backend(&Faults::default()));
    ([Store(Box::new(sqlite)), Store(Box::new(dynamodb))], folder)
}

/// Runs a test on each store.
macro_rules! conforms {
    (async fn $name:ident($db:ident) $body:block) => {
        #[tokio::test]
        async fn $name() {
            let (stores, _folder) = both();
            for $db in stores $body
        }
    };
}

fn key(sort: impl ToString) -> Key {
    Key::sorted("p", sort.to_string())
}

fn sorts(items: &[Item]) -> String {
    items.iter().map(|item| item.key.sort.as_str()).collect()
}

conforms! {
    async fn every_kind_of_value_comes_back_as_it_went_in(db) {
        let item = Item::new(Key::sorted("é\0'\"", "#1"))
            .with("text", "")
            .with("number", i64::MIN + 1)
            .with("bytes", Value::Bytes((0..=255).collect()))
            .with("set", Value::Texts(vec!["a".into(), "b".into()]))
            .with("doc", Value::Document(r#"{"a":[1,null,true,{"b":"…"}],"c":18446744073709551615}"#.into()));
        db.put_items(Table::Control, vec![item.clone()]).await.unwrap();
        assert_eq!(db.get(Table::Control, &item.key).await.unwrap().as_ref(), Some(&item));
        assert_eq!(db.get(Table::Stats, &item.key).await.unwrap(), None);
    }
}

conforms! {
    async fn many_items_come_in_the_order_asked(db) {
        db.put_items(Table::Stats, (0..300).step_by(2).map(|number| Item::new(key(number))).collect()).await.unwrap();
        for count in [0, 3, 300] {
            let items = db.get_many(Table::Stats, (0..count).rev().map(key).collect()).await.unwrap();
            let expected: Vec<_> = (0..count).rev().map(|number| (number % 2 == 0).then(|| Item::new(key(number)))).collect();
            assert_eq!(items, expected);
        }
    }
}

conforms! {
    async fn a_refused_transaction_changes_nothing_and_stops_no_other(db) {
        let there = Item::new(Key::new("there")).with("n", 1);
        db.put_items(Table::Links, vec![there.clone()]).await.unwrap();
        let put = |sort| Write::put(Table::Control, Item::new(key(sort)));
        let refused = vec![
            put("a"),
            Write::check(Table::Links, there.key.clone(), Condition::Absent),
            put("b").when(Condition::Has("n")),
        ];
        let outcomes = db.transact(vec![refused, vec![put("c"), put("d").if_absent()], Vec::new()]).await.unwrap();
        let obstacles = vec![Obstacle { position: 1, item: Some(there) }, Obstacle { position: 2, item: None }];
        assert_eq!(outcomes, [Err(obstacles), Ok(()), Ok(())]);
        assert_eq!(sorts(&db.whole_range(Range::of(Table::Control, "p")).await.unwrap()), "cd");
    }
}

conforms! {
    async fn of_simultaneous_writers_exactly_the_allowed_ones_win(db) {
        let claims = (0..40).map(|_| db.transact(vec![vec![Write::put(Table::Links, Item::new(Key::new("name"))).if_absent()]]));
        let claims = futures::future::try_join_all(claims).await.unwrap();
        assert_eq!(claims.iter().flatten().flatten().count(), 1);

        let has_room = Some(Condition::Absent.or(Condition::AtMost("n", 9)));
        let add = Update { table: Table::Stats, key: key("n"), changes: vec![AttributeChange::Add("n", 1)], condition: has_room };
        let sums = futures::future::try_join_all((0..40).map(|_| db.update(add.clone()))).await.unwrap();
        assert_eq!(sums.iter().flatten().map(|item| item.number("n").unwrap()).sum::<i64>(), 55);
    }
}

conforms! {
    async fn an_index_follows_its_items(db) {
        let link = |name: &str, team: &str, order: &str| Item::new(Key::new(name)).with(BY_TEAM.partition_key, team).with(BY_TEAM.sort_key, order);
        let items = vec![link("a", "t", "3"), link("b", "t", "1"), link("c", "t", "2"), link("d", "t", "4"), link("e", "u", "0")];
        db.put_items(Table::Links, items).await.unwrap();
        let changes = vec![Action::Put(link("e", "t", "5")), Action::Put(Item::new(Key::new("c"))), Action::Delete(Key::new("d"))];
        db.load(Table::Links, changes).await.unwrap();
        let team = Range { index: Some(BY_TEAM), limit: Some(1), ..Range::of(Table::Links, "t") };
        let names: String = db.whole_range(team).await.unwrap().into_iter().map(|item| item.key.partition).collect();
        assert_eq!(names, "bae");
    }
}

conforms! {
    async fn a_read_stops_at_a_megabyte_and_goes_on_from_there(db) {
        let items = (0..30).map(|number| Item::new(Key::sorted(format!("p{}", number % 3), number.to_string())));
        db.put_items(Table::Stats, items.map(|item| item.with("data", Value::Bytes(vec![0; 200_000]))).collect()).await.unwrap();
        assert!(db.range(Range::of(Table::Stats, "p0")).await.unwrap().items.len() <= 6);
        assert_eq!(db.whole_range(Range::of(Table::Stats, "p0")).await.unwrap().len(), 10);

        let (mut partitions, mut after) = (Vec::new(), None);
        loop {
            let page = db.scan(Scan::of(Table::Stats, after)).await.unwrap();
            assert!(page.items.len() <= 6);
            partitions.extend(page.items.into_iter().map(|item| item.key.partition));
            after = page.last;
            if after.is_none() {
                break;
            }
        }
        assert_eq!((partitions.len(), partitions.chunk_by(|one, next| one == next).count()), (30, 3));
    }
}

#[derive(Debug, Clone)]
enum Operation {
    Commit(Vec<Write>),
    Update(Update),
    Read(Range),
}

fn word() -> impl Strategy<Value = String> + Clone {
    prop::sample::select(&["a", "b", "ab", "B", "é", "😀", "\u{ffee}"][..]).prop_map(str::to_owned)
}

fn conditions() -> impl Strategy<Value = Condition> {
    let path = prop::sample::select(&["n", "text", "set", "doc", "missing"][..]);
    let simple = prop_oneof![
        path.clone().prop_map(Condition::Has),
        (path.clone(), word()).prop_map(|(path, text)| Condition::Equals(path, text.into())),
        (path.clone(), 0..3_i64).prop_map(|(path, number)| Condition::Equals(path, number.into())),
        (path.clone(), 0..3_i64).prop_map(|(path, number)| Condition::AtMost(path, number)),
        (path.clone(), 0..3_i64).prop_map(|(path, number)| Condition::Above(path, number)),
        (path, word()).prop_map(|(path, text)| Condition::Contains(path, text)),
    ];
    simple.prop_recursive(3, 8, 3, |inner| {
        let some = prop::collection::vec(inner.clone(), 1..3);
        prop_oneof![inner.prop_map(|one| !one), some.clone().prop_map(Condition::All), some.prop_map(Condition::Any)]
    })
}

fn operations() -> impl Strategy<Value = Operation> {
    let condition = || prop::option::of(prop_oneof![1 => Just(Condition::Absent), 4 => conditions()]);
    let write = (0..5, 0..3_i64, word(), condition());
    let commit = prop::collection::btree_map(word(), write, 1..4).prop_map(|writes| {
        let writes = writes.into_iter().map(|(sort, (kind, number, text, condition))| {
            let document = Value::Document(format!(r#"{{"inner":{{"text":"{text}"}},"n":{number}}}"#));
            let action = match kind {
                0 => Action::Delete(key(sort)),
                1 if condition.is_some() => Action::Check(key(sort)),
                2 => Action::Put(Item::new(key(sort)).with("doc", document)),
                _ => Action::Put(Item::new(key(sort)).with("n", number).with("text", text)),
            };
            Write { table: Table::Control, action, condition }
        });
        Operation::Commit(writes.collect())
    });
    let update =
        (word(), -2..3_i64, word(), any::<bool>(), condition()).prop_map(|(sort, more, text, inserts, condition)| {
            let set = if inserts {
                AttributeChange::Insert("set", vec![text])
            } else {
                AttributeChange::Remove("set", vec![text])
            };
            Operation::Update(Update {
                table: Table::Control,
                key: key(sort),
                changes: vec![AttributeChange::Add("n", more), set],
                condition,
            })
        });
    let bound = || prop::option::of(word());
    let read = (bound(), bound(), any::<bool>(), prop::option::of(1..4_usize), prop::option::of(conditions()))
        .prop_map(|(above, below, is_descending, limit, filter)| {
            Operation::Read(Range { above, below, is_descending, limit, filter, ..Range::of(Table::Control, "p") })
        });
    prop_oneof![commit, update, read]
}

#[tokio::test]
async fn random_operations_get_the_same_answers() {
    let (([sqlite, dynamodb], _folder), mut runner) = (both(), TestRunner::deterministic());
    let (operations, mut refusals) = (operations(), 0);
    for _ in 0..1_500 {
        let operation = operations.new_tree(&mut runner).unwrap().current();
        let answer = async |db: &Store| match operation.clone() {
            Operation::Commit(writes) => format!("{:?}", db.transact(vec![writes]).await.unwrap()),
            Operation::Update(update) => format!("{:?}", db.update(update).await.unwrap()),
            Operation::Read(range) => format!("{:?}", db.whole_range(range).await.unwrap()),
        };
        let expected = answer(&dynamodb).await;
        assert_eq!(answer(&sqlite).await, expected, "{operation:?}");
        refusals += usize::from(expected.contains("Err("));
    }
    assert!((100..900).contains(&refusals), "{refusals} were refused, so one side of the conditions is hardly tested");
}
