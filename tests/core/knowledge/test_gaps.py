from helpkin.core.knowledge.gaps import group


def test_questions_on_one_subject_are_grouped_largest_first():
    dark = ["Is there a dark mode?", "how do I turn on dark mode", "dark mode please", "Is there a dark mode?"]
    gifts = ["Do you sell gift cards?", "where can I buy a gift card"]
    other = ["My card was declined"]

    assert [sorted(one) for one in group([*other, *gifts, *dark])] == [sorted(dark), sorted(gifts), other]


def test_a_group_opens_with_its_most_common_wording():
    assert group(["android app for tablets", "Android app?", "android app"])[0][0] == "Android app?"


def test_japanese_is_grouped():
    assert [len(one) for one in group(["領収書の発行方法", "領収書を発行できますか", "退会したい"])] == [2, 1]


def test_questions_without_keywords_are_kept_and_not_lumped_together():
    assert group(["why?", "🙂", "Why?"]) == [["why?", "Why?"], ["🙂"]]
    assert group([]) == []
