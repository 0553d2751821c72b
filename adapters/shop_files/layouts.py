"""The names that each field's column goes by, best first, in the form that `word` gives them."""

from helpkin.adapters.spreadsheets.columns import Layout, Vendor

AMOUNT_FIELDS = ("total", "refunded", "price")
DATE_FIELDS = ("dated", "paid_on", "placed_on", "expected_on", "delivered_on")
_CUSTOMER_ID = "customerid userid clientid accountid customernumber customerno"
_EMAIL = "customeremail email emailaddress customeremailaddress billingemail contactemail mail"
_STRIPE = "dateutc createdutc createddateutc"
_NEGATIVE_HINT = "Leave out credit notes, and give refunds in a column named refunded."
_OWNER = ("customer_id", "customer", "email")
_PAYMENT = {
    "customer_id": _CUSTOMER_ID,
    "customer": "customer client",
    "email": _EMAIL,
    "currency": "currency currencycode",
    "refunded": "refundedamount amountrefunded refundamount totalrefunded refundedtotal refundtotal "
    "orderrefundamount refunded refunds refund",
    "disputed": "disputed disputestatus",
    "transactions": "transactiontype",
}

CUSTOMERS = Layout(
    names={
        "id": f"{_CUSTOMER_ID} id",
        "name": "name customername fullname displayname contactname customer",
        "first_name": "firstname givenname",
        "last_name": "lastname surname familyname",
        "email": _EMAIL,
        "tier": "tier customertier",
    },
    amounts=AMOUNT_FIELDS,
    dates=DATE_FIELDS,
    needs={"customer_id": ("id",), "name": ("name", "first_name", "last_name"), "email": ("email",)},
    vendors=(
        # Shopify's older exports have no id.
        Vendor("acceptsemailmarketing acceptsmarketing", {"id": "customerid id email"}),
        Vendor(_STRIPE, {"name": "name description"}),
    ),
)

INVOICES = Layout(
    names={
        **_PAYMENT,
        "id": "invoiceid invoicenumber invoiceno invoice number id",
        "total": "invoicetotal grandtotal total totalamount invoiceamount amount",
        "status": "status invoicestatus paymentstatus",
        "paid_on": "paidat paidon paiddate datepaid paymentdate",
        "dated": "date invoicedate issuedate dateissued issued issuedon issuedat created createddate createdat",
        "description": "description memo",
        "captured": "captured",
    },
    amounts=AMOUNT_FIELDS,
    dates=DATE_FIELDS,
    negative_hint=_NEGATIVE_HINT,
    needs={"invoice_id": ("id",), "customer_id or email": _OWNER, "amount": ("total",), "status": ("status",)},
    vendors=(
        # Stripe's payments: an invoice may have several, and a one-off has no invoice.
        Vendor("captured sellermessage convertedamount", {"id": "id"}),
        # Stripe's invoices: what is due leaves out any credit that was applied.
        Vendor(_STRIPE, {"id": "number id", "total": "amountdue total amount"}),
    ),
)

ORDERS = Layout(
    names={
        **_PAYMENT,
        "id": "orderid ordernumber orderno ordername order number id",
        "total": "ordertotal ordertotalamount grandtotal total totalamount orderamount amount totalprice",
        "status": "status orderstatus fulfillmentstatus fulfilmentstatus",
        "payment": "financialstatus paymentstatus",
        "cancelled_on": "cancelledat canceledat cancelledon",
        "placed_on": "placedon placedat placed orderdate dateordered orderedat createdat created createddate date",
        "expected_on": "expectedon expectedat expecteddelivery estimateddelivery expecteddeliverydate eta",
        "delivered_on": "deliveredon deliveredat delivereddate datedelivered deliverydate",
        "carrier": "carrier shippingcarrier trackingcompany",
        "tracking": "tracking trackingnumber trackingid trackingno trackingcode",
        "sku": "sku lineitemsku itemsku productsku itemid productid",
        "item": "item itemname lineitemname productname product",
        "name": "name",
        "quantity": "quantity qty lineitemquantity itemquantity",
        "price": "price unitprice itemprice lineitemprice",
    },
    amounts=AMOUNT_FIELDS,
    dates=DATE_FIELDS,
    negative_hint=_NEGATIVE_HINT,
    needs={"order_id": ("id",), "customer_id or email": _OWNER, "total": ("total",), "status": ("status", "payment")},
    vendors=(
        Vendor("financialstatus lineitemname", {"id": "name orderid ordernumber ordername order id", "name": ""}),
    ),
)
