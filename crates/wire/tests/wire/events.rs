use trunkline_wire::{
    Object,
    call::{Event, Events, events},
    method,
};

fn numbered(n: u64, padding: usize) -> Object {
    Object::new().with("n", n).with("padding", "x".repeat(padding))
}

#[tokio::test]
async fn a_waiting_receiver_is_woken_and_can_answer() {
    let (sender, mut receiver) = events();
    let answering = tokio::spawn(async move {
        assert!(matches!(receiver.next().await, Event::Progress(_)));
        let Event::Question(question) = receiver.next().await else { panic!("not a question") };
        question.answer.send(Ok(question.params)).unwrap();
    });
    tokio::task::yield_now().await;
    sender.progress(Object::new());
    assert_eq!(sender.ask(method::ELICIT, numbered(1, 0)).await, Ok(numbered(1, 0)));
    answering.await.unwrap();
}

#[test]
fn an_unread_backlog_loses_its_oldest_notes_but_no_question() {
    let (sender, mut receiver) = events();
    let _asked = sender.ask(method::ELICIT, Object::new());
    (0..10).for_each(|n| sender.log(numbered(n, 1 << 20)));
    let kept = std::iter::from_fn(|| receiver.try_next()).map(|event| match event {
        Event::Log(line) | Event::Progress(line) => line.get("n").unwrap().to_string(),
        Event::Question(_) => "question".into(),
    });
    assert_eq!(kept.collect::<Vec<_>>(), ["7", "8", "9", "question"]);
}

#[tokio::test]
async fn a_question_that_nobody_will_read_is_refused() {
    assert!(Events::ignored().ask(method::ELICIT, Object::new()).await.is_err());
    let (sender, receiver) = events();
    let asked = sender.ask(method::ELICIT, Object::new());
    drop(receiver);
    assert!(asked.await.is_err());
}

#[test]
fn dropping_a_question_withdraws_it() {
    let (sender, mut receiver) = events();
    drop(sender.ask(method::ELICIT, Object::new()));
    assert!(matches!(receiver.try_next(), Some(Event::Question(q)) if q.answer.is_closed()));
}
