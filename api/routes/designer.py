from stepwell.api.bodies import router_for

router = router_for("Designer")
